// Package period compares the times of spans.
package period

import "time"

// Period is when a span ran, in Unix nanoseconds.
type Period struct{ Start, End int64 }

// Slack allows for clocks, and for layers that end just out of order.
const Slack = int64(10 * time.Millisecond)

// Of returns the period between two times. An end before the start is moved to it.
func Of(start, end time.Time) Period {
	from := nanos(start)
	return Period{from, max(from, nanos(end))}
}

// nanos keeps t within a range whose differences cannot overflow. The zero time is zero.
func nanos(t time.Time) int64 {
	const latest = 1 << 32
	if seconds := t.Unix(); seconds < 0 || seconds > latest {
		return max(0, min(seconds, latest)) * 1e9
	}
	return t.UnixNano()
}

// Times returns the start and the end in UTC, or the zero time where one is missing.
func (p Period) Times() (start, end time.Time) { return timeOf(p.Start), timeOf(p.End) }

func timeOf(nanos int64) time.Time {
	if nanos == 0 {
		return time.Time{}
	}
	return time.Unix(0, nanos).UTC()
}

// Duration returns the length of p.
func (p Period) Duration() int64 { return p.End - p.Start }

// Within reports whether p lies inside q, allowing [Slack] at both ends.
func (p Period) Within(q Period) bool { return p.Start >= q.Start-Slack && p.End <= q.End+Slack }

// IsWithinOrAround reports whether one of p and q lies inside the other.
func (p Period) IsWithinOrAround(q Period) bool { return p.Within(q) || q.Within(p) }

// IsTogetherWith reports whether p and q began and ended at about the same times.
func (p Period) IsTogetherWith(q Period) bool {
	return p.Distance(q) <= 2*Slack+max(p.Duration(), q.Duration())/10
}

// AreClose reports whether two layers may have taken the times at one event.
func AreClose(a, b int64) bool { return max(a-b, b-a) <= 2*Slack }

// Overlaps reports whether p and q ran at the same time. Periods that only
// touch do not, unless they start together.
func (p Period) Overlaps(q Period) bool {
	return p.Start < q.End && q.Start < p.End || p.Start == q.Start
}

// Distance returns how far apart the starts of p and q are, plus how far their ends are.
func (p Period) Distance(q Period) int64 {
	return max(p.Start-q.Start, q.Start-p.Start) + max(p.End-q.End, q.End-p.End)
}

// Ended returns the end of p. It lets a type that embeds a Period stand in a timeline.
func (p Period) Ended() int64 { return p.End }

// Holds reports whether a time is in p, which leaves out its end.
func (p Period) Holds(time int64) bool { return p.Start <= time && time < p.End }
