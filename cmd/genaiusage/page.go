package main

import (
	"bufio"
	"cmp"
	_ "embed" // for the page's template
	"fmt"
	"html/template"
	"io"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/english"
	"github.com/genaiusage/genaiusage/internal/render"
)

//go:embed page.html
var pageTemplate string

// These keep the page small, however many spans there are.
const maxPageLines, maxPageFindings = 100, 30

// page is the report as a web page that needs no other file, and runs no script.
type page struct {
	Headline     string
	IsGood       bool
	Cards        []card
	Sentences    []string
	Sections     []*section
	Chart        *chart
	IsSampled    bool
	Bill         []billGroup
	Tables       []*table
	Findings     []*findingGroup
	MoreFindings int
}

// card is one of the figures that the page leads with.
type card struct{ Kind, Title, Cost, Input, Output, Note string }

func writePage(w io.Writer, r *report, by []string) error {
	t, err := template.New("").Funcs(template.FuncMap{
		"text": render.Escape, "pair": render.Pair, "plural": english.Plural[int], "example": exampleOf,
		"indent": func(depth int) int { return min(depth, 12) },
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	p := page{
		Cards: r.cards(), Sentences: r.sentences(), Sections: r.sections(), Chart: r.chart(), IsSampled: r.Sampling != nil, Bill: r.Bill.groups(maxPageLines),
		Tables:   append(r.breakdowns(by, maxPageLines), toolTable(r.ToolResults)...),
		Findings: r.Findings[:min(len(r.Findings), maxPageFindings)], MoreFindings: max(len(r.Findings)-maxPageFindings, 0),
	}
	p.Headline, p.IsGood = r.headline()
	buffered := bufio.NewWriter(w)
	return cmp.Or(t.Execute(buffered, p), buffered.Flush())
}

// pageExample is a finding's tree.
type pageExample struct {
	excerpt
	Offender genaiusage.SpanRef
}

func exampleOf(g *findingGroup) pageExample { return pageExample{g.excerpt, g.worst.Span} }

func (r *report) headline() (text string, isGood bool) {
	dashboard := "A dashboard that adds up spans agrees with the count."
	factor := float64(size(r.FlatSum)) / float64(max(size(r.Total), 1))
	isSame := factor > 0.995 && factor < 1.005 || size(r.Total) == 0
	if !isSame {
		dashboard = fmt.Sprintf("A dashboard that adds up spans shows %.2f times the count.", factor)
	}
	switch b := r.Bill; {
	case b == nil && r.isVerified():
		return "The count is verified. " + dashboard, isSame
	case b == nil && r.Exact && r.VerifiedCalls > 0:
		return "The count is exact for these spans, and verified in part. " + dashboard, isSame
	case b == nil && r.Exact:
		return "The count is exact for these spans, and not verified. " + dashboard, isSame
	case b == nil:
		return "The count is not exact. " + dashboard, false
	case b.Matches:
		return "The traces match the bill. " + dashboard, isSame
	case b.Verdict == genaiusage.BillSampleTooSmall:
		return "The sample is too small to check the bill. " + dashboard, false
	case b.Incomplete:
		return "The bill is incomplete. " + dashboard, false
	}
	return "The traces do not match the bill. " + dashboard, false
}

func (r *report) cards() (cards []card) {
	add := func(kind, title, cost string, u genaiusage.Usage, note string) {
		cards = append(cards, card{kind, title, cellIf(cost != "-", cost), tokens(u.Input), tokens(u.Output), note})
	}
	if b := r.Bill; b != nil {
		add("billed", "Billed", b.billedCost(), b.Total.Billed, cellIf(b.Total.BilledUSD != nil, "The provider's tokens, at the same rates."))
	}
	if s := r.Sampling; s != nil {
		add("counted", "Counted, as an estimate", dollars(s.USD), s.Estimate,
			"From "+english.Percent(s.Rate)+" of the traces. Its margin is "+english.Percent(float64(size(s.Margin))/float64(max(size(s.Estimate), 1)))+".")
		add("flat", "What a dashboard shows", dollars(s.FlatUSD), s.FlatSum, "Every span added up, and scaled in the same way.")
		return cards
	}
	doubt := cellIf(r.Unresolved != genaiusage.Usage{}, " Another "+whole(float64(size(r.Unresolved)))+" tokens are unresolved.")
	add("counted", "Counted", cost(r.Cost), r.Total, "Each model call once."+doubt)
	if v := r.Receipts; v != nil {
		add("billed", "What the provider said", cost(v.Cost), v.Usage, "The responses to "+english.Plural(r.VerifiedCalls, "verified call")+".")
		if alone := v.SpansAlone; alone != nil && v.hasOwnSpans {
			add("counted", "From the spans alone", cost(alone.Cost), alone.Total, "The count without receipts."+cellIf(alone.hasDoubt(), " It is in doubt."))
		}
	}
	add("flat", "What a dashboard shows", cost(r.FlatCost), r.FlatSum, "Every span added up.")
	return cards
}
