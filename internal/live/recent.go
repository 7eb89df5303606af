package live

import (
	"hash/maphash"
	"sync"
	"time"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/rules"
)

// recentCalls remembers the calls that were counted last, so that a second record in another trace is not counted
// again. It is a ring, with chains through it by response id and by output and time. It is safe for concurrent use.
type recentCalls struct {
	mu   sync.Mutex
	size int
	ring []recentCall
	// added counts the calls. Call n is at position n-1 of the ring, until it is overwritten.
	added int
	// latest holds the number of the last call of each chain.
	latest [chains][]int
	// mayDrift is whether a call has been seen that could have a twin without an id. Until then, there are no chains by output.
	mayDrift bool
	// These are memory for the call that is being looked up.
	sought rules.CountedCall
	found  []*rules.CountedCall
}

type recentCall struct {
	rules.CountedCall
	before [chains]int
}

const byID, byOutput, chains = 0, 1, 2

const (
	// One call is remembered for so many spans of the cap.
	spansInRecent = 8
	// maxChain and maxStrays bound the calls that are looked at.
	maxChain, maxStrays = 16, 512
	// Two records of a call end within half a window of each other.
	window = int64(8 * time.Second)
)

// deduct takes off what is due for e as much as was counted in other traces.
func (r *recentCalls) deduct(e *rules.Entry, due *rules.Sum) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !e.IsCall {
		if r.mayDrift && e.IsLoneTotal() {
			e.DeductStrays(due, r.latestFirst)
		}
		return
	}
	if r.ring == nil {
		r.latest[byID] = make([]int, r.size)
	}
	r.sought = e.CountedCall(due.Cost)
	s := &r.sought
	if r.found = r.found[:0]; !r.mayDrift && (s.Standalone || s.More().Links != nil) {
		r.chainByOutput()
	}
	if s.ResponseID != 0 {
		r.find(byID, r.chainOfID(s), func(other *rules.CountedCall) bool { return other.ResponseID == s.ResponseID })
	}
	for i := int64(-1); i <= 1 && r.mayDrift; i += 2 {
		r.find(byOutput, r.chainOfOutput(s, s.End+i*window/2), func(other *rules.CountedCall) bool {
			return other.Usage[figure.Output] == s.Usage[figure.Output] && other.Overlaps(s.Period) && !other.ResponseID.Matches(s.ResponseID)
		})
	}
	if len(r.found) == 0 || !s.Deduct(due, r.found) {
		r.add(s)
	}
}

var seed = maphash.MakeSeed()

func (r *recentCalls) chainOfID(s *rules.CountedCall) int {
	return int(uint64(s.ResponseID) % uint64(r.size))
}

func (r *recentCalls) chainOfOutput(s *rules.CountedCall, end int64) int {
	return int(maphash.Comparable(seed, [2]int64{s.Usage[figure.Output].N(), end / window}) % uint64(r.size))
}

func (r *recentCalls) has(n int) bool { return n > 0 && n > r.added-r.size }

func (r *recentCalls) find(by, chain int, wanted func(*rules.CountedCall) bool) {
	for n, steps := r.latest[by][chain], 0; r.has(n) && steps < maxChain; steps++ {
		c := r.at(n)
		if n = c.before[by]; wanted(&c.CountedCall) {
			r.found = append(r.found, &c.CountedCall)
		}
	}
}

func (r *recentCalls) at(n int) *recentCall { return &r.ring[(n-1)%r.size] }

func (r *recentCalls) add(s *rules.CountedCall) {
	if r.added++; len(r.ring) < r.size {
		r.ring = append(r.ring, recentCall{})
	}
	*r.at(r.added) = recentCall{CountedCall: *s}
	if s.ResponseID != 0 {
		r.link(r.added, byID, r.chainOfID(s))
	}
	if r.mayDrift {
		r.link(r.added, byOutput, r.chainOfOutput(s, s.End))
	}
}

func (r *recentCalls) link(n, by, chain int) {
	r.at(n).before[by], r.latest[by][chain] = r.latest[by][chain], n
}

// chainByOutput begins those chains, with the calls that came before.
func (r *recentCalls) chainByOutput() {
	r.mayDrift, r.latest[byOutput] = true, make([]int, r.size)
	for n := r.added - len(r.ring) + 1; n <= r.added; n++ {
		c := &r.at(n).CountedCall
		r.link(n, byOutput, r.chainOfOutput(c, c.End))
	}
}

func (r *recentCalls) latestFirst(yield func(*rules.CountedCall) bool) {
	for n := r.added; r.has(n) && n > r.added-maxStrays; n-- {
		if !yield(&r.at(n).CountedCall) {
			return
		}
	}
}

func (r *recentCalls) clear() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ring, r.added, r.latest, r.mayDrift, r.found = nil, 0, [chains][]int{}, false, nil
}
