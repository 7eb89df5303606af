package bill

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/genaiusage/genaiusage"
)

// Cost is a row of a cost export: dollars that a provider charged. One that has none says only that the export covers its period.
type Cost struct {
	// Start and End bound the period, which leaves out its end. If both are zero, the row covers all time.
	Start, End time.Time
	// Provider is such as "openai", "anthropic", "aws", "azure" or "google". It is empty if the row is for any provider.
	Provider string
	// Model is empty if the row is for all models, or its model cannot be told.
	Model string
	Kind  CostKind
	// Description is in the export's own words.
	Description string
	// USD is what was charged. ListUSD is the same before discounts, or zero if the export does not say.
	USD, ListUSD float64
	// Charge has the tier, and the tokens if the export gives their number.
	Charge genaiusage.Charge
}

// CostKind says what a [Cost] is for.
type CostKind string

// The kinds.
const (
	CostOfUsage      CostKind = ""           // calls, with any fees that the export does not list apart
	CostOfTokens     CostKind = "tokens"     // input and output alike
	CostOfInput      CostKind = "input"      // also the cache
	CostOfOutput     CostKind = "output"     // also the reasoning
	CostOfSearches   CostKind = "searches"   // hosted searches of the web or of files
	CostOfFee        CostKind = "fee"        // another tool, storage or a plan
	CostOfDiscount   CostKind = "discount"   // a negative amount that lowers the rates
	CostOfAdjustment CostKind = "adjustment" // a credit, a refund or a tax
)

func (c *Cost) period() period { return periodOfLine(&Line{Start: c.Start, End: c.End}) }

func (c *Cost) isIdle() bool { return c.USD == 0 && c.Charge.Input+c.Charge.Output == 0 }

// isForCalls reports whether the tokens of calls belong on a row of this kind.
func (k CostKind) isForCalls() bool {
	return slices.Contains([]CostKind{CostOfUsage, CostOfTokens, CostOfInput, CostOfOutput}, k)
}

func hasDollars(costs []Cost) bool {
	return slices.ContainsFunc(costs, func(c Cost) bool { return c.USD != 0 })
}

// mostDollars is more than any row has, and keeps a sum of cents exact.
const mostDollars = 1e11

func isAmount(usd float64) bool { return math.Abs(usd) < mostDollars }

func checkCurrency(code string) error {
	code = strings.TrimSpace(code)
	if code == "" || code == "$" || strings.EqualFold(code, "usd") {
		return nil
	}
	return fmt.Errorf("its currency is %.20q, and only US dollars are read: convert it, and give a CSV of date, usd and model", strings.ToUpper(code))
}

// addCost adds a row of dollars.
func (p *page) addCost(c Cost, line int, s scope) {
	p.add(Line{Start: c.Start, End: c.End, Provider: c.Provider, Model: c.Model}, line, s)
	p.entries[len(p.entries)-1].cost, p.hasCosts = &c, true
}

func (p *page) hasTokens() bool {
	return slices.ContainsFunc(p.entries, func(e *entry) bool { return e.size() > 0 })
}

// byKind parts the pages of usage from those of costs. A page that is idle throughout does not say which it is, so it goes with the rest of its file.
func byKind(pages []*page) (usage, costs []*page, err error) {
	hasTokens, hasCosts := map[string]bool{}, map[string]bool{}
	for _, p := range pages {
		if p.hasCosts && p.hasTokens() {
			return nil, nil, errors.New(p.entries[0].place() + ": one page has both usage and costs: use the files as they were exported")
		}
		hasTokens[p.path], hasCosts[p.path] = hasTokens[p.path] || p.hasTokens(), hasCosts[p.path] || p.hasCosts
	}
	areAllCosts := !slices.ContainsFunc(pages, (*page).hasTokens)
	for _, p := range pages {
		if p.hasCosts || areAllCosts || hasCosts[p.path] && !hasTokens[p.path] {
			costs = append(costs, p)
		} else {
			usage = append(usage, p)
		}
	}
	return usage, costs, nil
}

// joinCosts returns the rows of some pages, each once. Their periods may overlap, as a month's tax does with its days.
func joinCosts(pages []*page) (costs []Cost, err error) {
	repeats, err := findRepeats(pages)
	if err != nil {
		return nil, err
	}
	for _, e := range entriesOf(pages) {
		if !repeats[e] {
			costs = append(costs, *cmp.Or(e.cost, &Cost{Start: e.Start, End: e.End, Provider: e.Provider}))
		}
	}
	if !hasDollars(costs) {
		return nil, nil
	}
	slices.SortStableFunc(costs, func(a, b Cost) int { return a.Start.Compare(b.Start) })
	return costs, nil
}
