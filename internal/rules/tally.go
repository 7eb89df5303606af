package rules

import "github.com/genaiusage/genaiusage/internal/figure"

// tally is a sum of usage.
type tally struct {
	in, out int64
	cache   int64
	// unsettled is the part of cache that in may leave out.
	unsettled int64
}

func tallyOf(f *figure.Figure) tally {
	return tally{in: f[figure.Input].N(), out: f[figure.Output].N(), cache: f.Cache()}
}

// tallyOf returns a figure of e as a tally, with what is unsettled about its cache.
func (e *Entry) tallyOf(f *figure.Figure) tally {
	t := tallyOf(f)
	if e.mayLackCache() {
		t.unsettled = t.cache
	}
	return t
}

// saturate leaves room to add two sums.
func saturate(n int64) int64 { return min(n, 1<<62-1) }

func (t tally) plus(u tally) tally {
	return tally{saturate(t.in + u.in), saturate(t.out + u.out), saturate(t.cache + u.cache), saturate(t.unsettled + u.unsettled)}
}

func (t tally) minus(u tally) tally {
	return tally{t.in - u.in, t.out - u.out, t.cache - u.cache, t.unsettled - u.unsettled}
}

// beyond is like minus, but never below zero.
func (t tally) beyond(u tally) tally {
	d := t.minus(u)
	return tally{max(d.in, 0), max(d.out, 0), max(d.cache, 0), max(d.unsettled, 0)}
}

func (t tally) empty() bool         { return t.in == 0 && t.out == 0 }
func (t tally) fitsIn(u tally) bool { return t.in <= u.in && t.out <= u.out }

func (t tally) pair() figure.Pair {
	return figure.Pair{In: figure.Positive(t.in), Out: figure.Positive(t.out)}
}
