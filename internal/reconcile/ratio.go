package reconcile

import (
	"cmp"
	"math"
	"slices"
)

// Witness is what a line was charged, beside what its tokens cost at our rates.
type Witness struct {
	Charged, Ours float64
	// Rounding is how far Charged may be off, if the export has whole cents.
	Rounding float64
}

// Ratio is what a provider charges for a dollar at our rates. The zero Ratio is not known.
type Ratio struct {
	Value float64
	// Closeness is the share by which a line may miss it. Lines counts those that have it.
	Closeness float64
	Lines     int
}

// Exactly is the closeness of lines that have the same rates and no untraced call.
const Exactly = 0.001

// Fits reports whether a line has the ratio.
func (r Ratio) Fits(w Witness) bool {
	return math.Abs(w.Charged-r.Value*w.Ours) <= w.slack(r.Closeness)*(1+1e-9)
}

func (w Witness) slack(closeness float64) float64 { return w.Charged*closeness + w.Rounding }

// These bound what another rate can make of a dollar at ours. The dearest is a priority tier with a region's
// premium or a reseller's markup, and the cheapest is a batch that is read from the cache.
const (
	dearest  = 3.0
	cheapest = 0.05
)

// MayBeRates reports whether a difference in rates can account for what a line was charged.
func (w Witness) MayBeRates() bool {
	slack := w.slack(Exactly)
	return w.Charged-slack <= dearest*w.Ours && w.Charged+slack >= cheapest*w.Ours
}

// SharedRatio returns the ratio that at least half of the lines have, and at least two. Untraced calls can only
// raise a line's ratio, so three are enough if no line has a lower one and they differ in size.
// Lines of one size show no rise in rates, since the same untraced job on each would look just like one.
func SharedRatio(lines []Witness, closeness float64) Ratio {
	r := Ratio{Value: mostFitting(lines, closeness), Closeness: closeness}
	var sum Witness
	var fitting []Witness
	isLowest := closeness <= Exactly
	for _, w := range lines {
		if r.Fits(w) {
			sum = Witness{sum.Charged + w.Charged, sum.Ours + w.Ours, sum.Rounding + w.Rounding}
			fitting = append(fitting, w)
		} else if w.Charged < r.Value*w.Ours {
			isLowest = false
		}
	}
	isMost := len(fitting) >= max(2, (len(lines)+1)/2)
	isShared := isMost || isLowest && DifferInSize(fitting)
	isRise := sum.Charged > sum.Ours+sum.slack(Exactly)
	mayBeJob := isRise && sizesOf(fitting) < 2
	if !isShared || mayBeJob || !sum.MayBeRates() {
		return Ratio{}
	}
	return Ratio{sum.Charged / sum.Ours, closeness, len(fitting)}
}

// DifferInSize reports whether there are lines of three sizes. Equal lines would share a ratio even if each had an untraced job.
func DifferInSize(lines []Witness) bool { return sizesOf(lines) >= 3 }

func sizesOf(lines []Witness) int {
	sorted := slices.SortedFunc(slices.Values(lines), func(a, b Witness) int { return cmp.Compare(a.Ours, b.Ours) })
	sizes, last := 0, 0.0
	for _, w := range sorted {
		if w.Ours > 1.05*last {
			sizes, last = sizes+1, w.Ours
		}
	}
	return sizes
}

// mostFitting returns the lowest ratio that as many lines fit as any.
func mostFitting(lines []Witness, closeness float64) (best float64) {
	type edge struct {
		ratio float64
		step  int
	}
	var edges []edge
	for _, w := range lines {
		edges = append(edges, edge{(w.Charged - w.slack(closeness)) / w.Ours, 1}, edge{(w.Charged + w.slack(closeness)) / w.Ours, -1})
	}
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Or(cmp.Compare(a.ratio, b.ratio), cmp.Compare(b.step, a.step)) })
	open, most := 0, 0
	for i, e := range edges {
		open += e.step
		if open > most {
			most, best = open, (e.ratio+edges[i+1].ratio)/2
		}
	}
	return best
}
