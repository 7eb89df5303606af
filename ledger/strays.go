package ledger

import (
	"cmp"
	"slices"
	"time"
	"unique"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/period"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
)

// strays has the standalone calls of each service, at the times that several ledgers cover. A line of another ledger
// may hold one, and no trace ties them. The requests that passed the command's proxy may be of any service.
type strays map[string][]stray

type stray struct {
	end    int64
	labels unique.Handle[labels]
	book   book
	// isConfirmed is whether a second ledger has it, and hasOutput is false for an embedding.
	isConfirmed, hasOutput bool
}

func (s *strays) note(c *genaiusage.Call, from book, isConfirmed bool) {
	input, output := sidesOf(c)
	if !c.Standalone || input+output == 0 {
		return
	}
	if *s == nil {
		*s = strays{}
	}
	its := unique.Make(labels{service: c.Service, model: c.Model, isVerified: c.Verified})
	service := its.Value().service // which does not keep the line
	(*s)[service] = append((*s)[service], stray{period.Of(c.Start, c.End).End, its, from, isConfirmed, output > 0})
}

func (s *strays) sort() {
	for _, calls := range *s {
		slices.SortFunc(calls, func(a, b stray) int { return cmp.Compare(a.end, b.end) })
	}
}

// mayBeIn reports whether c is a total during which another ledger has such a call, or else may be the record of one that is verified.
func (s *strays) mayBeIn(c *genaiusage.Call, from book, all *books) bool {
	own, ran := labelsOf(c), period.Of(c.Start, c.End)
	_, output := sidesOf(c)
	for _, service := range [...]string{c.Service, receiptspan.ProxyService} {
		for _, other := range endedBy((*s)[service], ran.End+period.Slack, func(s stray) int64 { return s.end }) {
			if other.end < ran.Start {
				break
			}
			its, second := other.labels.Value(), other.end/int64(time.Second)
			isKnown := other.book == from || other.isConfirmed && all.stretches[from].meets(stretch{second, second, true})
			mayHold := own.isTotal && other.hasOutput == (output > 0) || its.isVerified && own.mayShareModel(&its)
			if !isKnown && mayHold {
				return true
			}
		}
	}
	return false
}
