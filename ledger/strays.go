package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/modelname"
	"github.com/genaiusage/genaiusage/internal/period"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
)

// strays has the standalone calls of each service, at the times that several ledgers cover. A line of another ledger
// may hold one, and no trace ties them. The requests that passed the command's proxy may be of any service.
type strays struct {
	byService map[string][]stray
	labels    labelSet
}

type stray struct {
	end    int64
	labels int32
	book   book
	// isConfirmed is whether a second ledger has it, and hasOutput is false for an embedding.
	isVerified, isConfirmed, hasOutput bool
}

func (s stray) Ended() int64 { return s.end }

func (s *strays) note(c *genaiusage.Call, from book, isConfirmed bool) {
	input, output := sidesOf(c)
	if !c.Standalone || input+output == 0 {
		return
	}
	if s.byService == nil {
		s.byService = map[string][]stray{}
	}
	its := s.labels.add(&genaiusage.Call{Service: c.Service, Model: c.Model})
	service := s.labels.all[its].service
	s.byService[service] = append(s.byService[service], stray{period.Of(c.Start, c.End).End, its, from, c.Verified, isConfirmed, output > 0})
}

func (s *strays) sort() {
	for _, calls := range s.byService {
		slices.SortFunc(calls, func(a, b stray) int { return cmp.Compare(a.end, b.end) })
	}
}

// mayBeIn reports whether c is a total during which another ledger has such a call, or else may be the record of one that is verified.
func (s *strays) mayBeIn(c *genaiusage.Call, from book, all *books) bool {
	own, ran := labels{model: modelname.Plain(c.Model)}, period.Of(c.Start, c.End)
	_, output := sidesOf(c)
	for _, service := range [...]string{c.Service, receiptspan.ProxyService} {
		for _, other := range slices.Backward(endedBy(s.byService[service], ran.End+period.Slack)) {
			if other.end < ran.Start {
				break
			}
			second := other.end / int64(time.Second)
			isKnown := other.book == from || other.isConfirmed && all.stretches[from].meets(stretch{second, second, true})
			mayAddUp := c.Kind == genaiusage.KindTotal && other.hasOutput == (output > 0)
			if !isKnown && (mayAddUp || other.isVerified && own.mayShareModel(&s.labels.all[other.labels])) {
				return true
			}
		}
	}
	return false
}
