package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/genaiusage/genaiusage/internal/change"
	"github.com/genaiusage/genaiusage/internal/english"
)

// baseline is what is kept of the earlier runs that --baseline names.
type baseline struct {
	spend *change.Spend
	cost  costRange
	// doubt says what its count lacks, if anything.
	doubt []string
}

func (o *options) addBaseline(path string) error {
	if path == "" || path == "-" {
		return errors.New("want a file or a folder of earlier traces, or a ledger")
	}
	o.baselines = append(o.baselines, path)
	return nil
}

// readBaseline counts it whole, under the same keys and prices. It does so first, so that a long run does not end in a wrong file.
// It returns nil if there is none.
func (o *options) readBaseline(s streams) (*baseline, error) {
	if o.baselines == nil {
		return nil, nil
	}
	earlier := *o
	earlier.args, earlier.by, earlier.bill, earlier.trace, earlier.since, earlier.until = o.baselines, nil, nil, "", time.Time{}, time.Time{}
	defer paceGC(0)
	l, err := loadFiles(&earlier, s)
	if err != nil {
		return nil, fmt.Errorf("--baseline: %w", err)
	}
	defer l.ledgers.removeTemporary()
	g := newGatherer(&earlier, l, files{})
	g.receipts = nil // which would count the spans again
	r, err := g.report(&earlier, l)
	switch {
	case err != nil:
		return nil, fmt.Errorf("--baseline: %w", err)
	case g.runs.count == 0:
		return nil, fmt.Errorf("--baseline: there is no model call in %s", english.List(o.baselines...))
	}
	return &baseline{g.runs.spend, g.doubt.rangeOf(r), r.doubts()}, nil
}

// changeReport is the part of a report that is about the baseline.
type changeReport struct {
	change.Change
	// BaselineDoubt says what the count of the baseline lacks.
	BaselineDoubt []string `json:"baseline_doubt,omitempty"`
	// TooDoubtful is whether the causes mean nothing, since calls that have no cost pass for calls that were not made.
	TooDoubtful bool `json:"too_doubtful,omitempty"`
}

// causeNames are in the order of [change.Causes.Fields]. Each has its name for a rise, and for a fall.
var causeNames = [][2]string{
	{"more runs", "fewer runs"}, {"more calls in a run", "fewer calls in a run"}, {"larger calls", "smaller calls"},
	{"less cache", "more cache"}, {"dearer models or tiers", "cheaper models or tiers"},
}

func causeName(i int, usd float64) string { return causeNames[i][oneIf(usd < 0)] }

// largestCause returns that which went furthest in a direction, among those from a position on.
func largestCause(causes *change.Causes, from int, direction float64) (name string, usd float64) {
	fields := causes.Fields()
	largest := slices.MaxFunc(fields[from:], func(a, b *float64) int { return cmp.Compare(*a*direction, *b*direction) })
	return causeName(slices.Index(fields, largest), *largest), *largest
}

func signed(usd float64) string { return cellIf(usd > 0, "+") + english.Dollars(usd) }

// mainCause names the largest cause from a position on.
func (c *changeReport) mainCause(from int) string {
	var sum float64
	for _, usd := range c.Causes.Fields()[from:] {
		sum += *usd
	}
	if math.Abs(sum) < 10*noise || c.TooDoubtful {
		return ""
	}
	name, usd := largestCause(&c.Causes, from, sum)
	return "The main cause is " + name + ", at " + signed(usd) + "."
}

func (c *changeReport) runSentence() string {
	if c.BeforeRunUSD == 0 {
		return "A run costs " + english.Dollars(c.AfterRunUSD) + ", and had no cost in the baseline."
	}
	return "A run costs " + english.Dollars(c.AfterRunUSD) + ", which is " + comparedWith(c.AfterRunUSD, c.BeforeRunUSD) + " the baseline's " + english.Dollars(c.BeforeRunUSD) + "."
}

func comparedWith(after, before float64) string {
	switch share := after/before - 1; {
	case math.Abs(share) < 0.0005:
		return "the same as"
	case share < 0:
		return percent(-share) + " less than"
	default:
		return percent(share) + " more than"
	}
}

func (c *changeReport) String() string {
	if c.TooDoubtful {
		return "The cost is too doubtful to set against the baseline."
	}
	return "The cost went from " + english.Dollars(c.BeforeUSD) + " to " + english.Dollars(c.AfterUSD) + ". " + c.mainCause(0)
}

// mostMovers bounds the agents, and the models, that a report shows.
const mostMovers = 8

func (r *report) changed() *section {
	c := r.Change
	if c == nil {
		return nil
	}
	t := &table{Columns: []string{"cost"}}
	t.add("the baseline, "+english.Plural(int64(c.BeforeRuns), "run"), english.Dollars(c.BeforeUSD))
	for i, usd := range c.Causes.Fields() {
		t.add(causeName(i, *usd), signed(*usd)).IsDetail = true
	}
	t.add("now, "+english.Plural(int64(c.AfterRuns), "run"), english.Dollars(c.AfterUSD)).IsTotal = true
	s := &section{Title: "What changed", Anchor: "change", Table: t, Paragraphs: []string{c.runSentence()}}
	s.More = slices.Concat(moverTable("agents", c.ByAgent), moverTable("models", c.ByModel))
	if c.TooDoubtful {
		s.Table, s.More, s.Paragraphs = nil, nil, []string{"More than a tenth of the calls on one side have no usage or no rate, so the causes cannot be told."}
	}
	if c.BaselineDoubt != nil {
		s.Paragraphs = append(s.Paragraphs, "The baseline is in doubt: "+english.List(c.BaselineDoubt...)+".")
	}
	if doubts := r.doubts(); doubts != nil {
		s.Paragraphs = append(s.Paragraphs, "The new cost is in doubt: "+english.List(doubts...)+".")
	}
	return s
}

// moverTable returns no table if nothing that has a name has moved.
func moverTable(noun string, movers []*change.Mover) []*table {
	movers = slices.DeleteFunc(slices.Clone(movers), func(m *change.Mover) bool { return math.Abs(m.AfterUSD-m.BeforeUSD) < 10*noise })
	if !slices.ContainsFunc(movers, func(m *change.Mover) bool { return m.Name != "" }) {
		return nil
	}
	t := &table{Title: "the " + noun + " that moved most", Columns: []string{"before", "now", "change"}}
	for _, m := range movers[:min(len(movers), mostMovers)] {
		difference := m.AfterUSD - m.BeforeUSD
		t.add(cmp.Or(m.Name, "(none)"), english.Dollars(m.BeforeUSD), english.Dollars(m.AfterUSD), signed(difference))
		name, usd := largestCause(&m.Causes, 0, difference)
		if noun == "models" && usd == m.Causes.RatesUSD {
			name = "a change of model or tier" // a model that has lost its calls has not become cheaper
		}
		t.add(name, "", "", signed(usd)).IsDetail = true
	}
	return []*table{t}
}
