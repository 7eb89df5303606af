package ledger

import (
	"strings"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/modelname"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// labels is what a line has in common with many others.
type labels struct {
	service, scope, name, model string
	isTotal, hasResponseID      bool
}

// labelSet numbers labels, so that the entries of an index are small and have no pointer for the garbage collector to follow.
type labelSet struct {
	numbers map[labels]int32
	// all has each with the plain name of its model.
	all []labels
}

func (s *labelSet) add(c *genaiusage.Call) (number int32) {
	l := labels{c.Service, c.Span.Scope, c.Span.Name, c.Model, c.Kind == genaiusage.KindTotal, c.ResponseID != ""}
	if number, isKnown := s.numbers[l]; isKnown {
		return number
	}
	if s.numbers == nil {
		s.numbers = map[labels]int32{}
	}
	for _, text := range [...]*string{&l.service, &l.scope, &l.name, &l.model} {
		*text = strings.Clone(*text) // or it would keep its whole line
	}
	number = int32(len(s.all))
	s.numbers[l] = number
	l.model = modelname.Plain(l.model)
	s.all = append(s.all, l)
	return number
}

func (l *labels) mayShareModel(other *labels) bool {
	return l.model == "" || other.model == "" || l.model == other.model
}

// maySum holds if l has no response id, and is not named as the other call of its service is.
func (l *labels) maySum(other *labels) bool {
	verb, _, _ := strings.Cut(l.name, " ") // the rest may be its model
	otherVerb, _, _ := strings.Cut(other.name, " ")
	isNamedApart := verb != otherVerb || l.name != other.name && l.model == other.model
	return !l.hasResponseID && l.service == other.service && isNamedApart
}

func sidesOf(c *genaiusage.Call) (input, output int64) {
	input, _ = c.Usage.Input.Value()
	output, _ = c.Usage.Output.Value()
	return input, output
}

// maxLookBack bounds the lines of other ledgers that each is set against.
const maxLookBack = 1024

// endedBy returns the last lines of a timeline that had ended by a time.
func endedBy[T interface{ Ended() int64 }](timeline []T, time int64) []T {
	before, _ := tree.SplitAt(timeline, time)
	return tree.Last(before, maxLookBack)
}
