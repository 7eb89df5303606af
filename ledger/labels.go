package ledger

import (
	"iter"
	"slices"
	"sort"
	"strings"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/modelname"
)

// labels is what a line has in common with many others.
type labels struct {
	service, scope, name, model        string
	isTotal, isVerified, hasResponseID bool
	// detail is higher for a line that knows more of whose call it is.
	detail int
}

func labelsOf(c *genaiusage.Call) labels {
	return labels{
		c.Service, c.Span.Scope, c.Span.Name, c.Model,
		c.Kind == genaiusage.KindTotal, c.Verified, c.ResponseID != "", 2*len(c.Attributes) + min(len(c.Agent), 1),
	}
}

func (l *labels) mayShareModel(other *labels) bool {
	return l.model == "" || other.model == "" || l.model == other.model || modelname.Same(l.model, other.model)
}

// maySum reports whether l may be of a total that passes for a call, and other of one of its calls.
// Such a total has no response id, and is not named as they are.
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

// endedBy takes things in the order of their ends, and yields the latest of those that ended by some time, from the last backward.
func endedBy[T any](sorted []T, time int64, endOf func(T) int64) iter.Seq2[int, T] {
	n := sort.Search(len(sorted), func(i int) bool { return endOf(sorted[i]) > time })
	return slices.Backward(sorted[max(n-maxLookBack, 0):n])
}
