package bill

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/genaiusage/genaiusage/internal/modelname"
)

// source is a file, and the account that the caller gave for it. Either may be empty.
type source struct{ account, path string }

// page is one answer of an API, or one CSV file.
type page struct {
	source
	entries []*entry
	unread  unread
	// dimensions holds the columns that its usage is split by: those that some entry has a value for.
	dimensions map[string]bool
	// paging is nil for a CSV file.
	paging *paging
	// hasCosts is whether it is of a cost export. otherServices has the dollars that a cloud charged for other things than models.
	hasCosts      bool
	otherServices map[string]float64
}

// entry is a row or a result of an export.
type entry struct {
	Line
	scope scope
	page  *page
	// line is where it stands in its file.
	line int
	// cost is set for a row of dollars, whose Line has no usage.
	cost *Cost
}

// figures returns what tells e from a row of another export: its input and output, or the millionths of a dollar that it charges and credits.
func (e *entry) figures() pair {
	if e.cost == nil {
		return pairOf(&e.Usage)
	}
	micros := math.Round(e.cost.USD * 1e6)
	return pair{max(micros, 0), max(-micros, 0)}
}

// scope says whose usage an entry is: it has the project, the key and the like, by the name of their column.
type scope map[string]string

func (s scope) set(column, value string) {
	if value != "" {
		// A spreadsheet turns False into FALSE.
		s[column] = strings.ToLower(value)
	}
}

// in returns its values for some columns, as one text.
func (s scope) in(columns []string) string {
	var text strings.Builder
	for _, column := range columns {
		text.WriteString(s[column])
		text.WriteByte(0)
	}
	return text.String()
}

func newPage(from source) *page {
	return &page{source: from, unread: unread{}, dimensions: map[string]bool{}, otherServices: map[string]float64{}}
}

// givenAccount is a dimension that no column's name can be taken for.
const givenAccount = "(account)"

func (p *page) add(l Line, line int, s scope) {
	s.set("provider", l.Provider)
	if p.account != "" {
		s[givenAccount] = p.account
	}
	for column := range s {
		p.dimensions[column] = true
	}
	p.entries = append(p.entries, &entry{Line: l, scope: s, page: p, line: line})
}

func (e *entry) undatedModel() string {
	name, _ := modelname.Canonical(e.Model)
	return name
}

func (e *entry) place() string { return strings.TrimSpace(fmt.Sprint(e.page.path, " line ", e.line)) }

// join makes one bill of pages.
func join(pages []*page) (Bill, error) {
	usage, costs, err := byKind(pages)
	if err != nil {
		return Bill{}, fmt.Errorf("bill: %w", err)
	}
	var b Bill
	var usageErr, costsErr error
	b.Lines, usageErr = joinUsage(usage)
	b.Costs, costsErr = joinCosts(costs)
	switch err, others := cmp.Or(usageErr, costsErr), otherServicesOf(costs); {
	case err != nil:
		return Bill{}, fmt.Errorf("bill: %w", err)
	case b.Costs == nil && others != "":
		return Bill{}, errors.New("bill: the export has no costs of a model service, such as Bedrock, Azure OpenAI or Vertex AI. It has " + others)
	case b.Costs == nil && !hasTokens(b.Lines):
		return Bill{}, errors.New("bill: the export has no usage: it lists no tokens and no dollars in any period")
	case others != "":
		b.Notes = []string{"The invoice leaves out " + others + "."}
	}
	b.noteWhatIsLeftOut(pages)
	return b, nil
}

func entriesOf(pages []*page) (entries []*entry) {
	for _, p := range pages {
		entries = append(entries, p.entries...)
	}
	return entries
}

func joinUsage(pages []*page) ([]Line, error) {
	entries := entriesOf(pages)
	if err := putInOrder(entries); err != nil {
		return nil, err
	}
	repeats, err := findRepeats(pages)
	if err != nil {
		return nil, err
	}
	entries = pooled(slices.DeleteFunc(entries, func(e *entry) bool { return repeats[e] }))
	if err := putInOrder(entries); err != nil {
		return nil, err
	}
	return merged(linesOf(entries)), nil
}

// putInOrder sorts entries, and fails if their periods overlap.
func putInOrder(entries []*entry) error {
	slices.SortStableFunc(entries, func(a, b *entry) int { return compareLines(a.Line, b.Line) })
	return checkPeriods(linesOf(entries), func(i int) string { return entries[i].place() })
}

// pooled makes an export's entries ones for any provider, if a plain CSV has their model too and names no other provider.
// A call does not say which of the two accounts paid for it, so it can only be set against their sum.
func pooled(entries []*entry) []*entry {
	type seller struct{ provider, model string }
	plain := map[seller]bool{}
	for _, e := range entries {
		if e.Provider == "" && e.size() > 0 {
			plain[seller{e.scope["provider"], e.undatedModel()}] = true
		}
	}
	if len(plain) == 0 {
		return entries
	}
	for _, e := range entries {
		if e.Provider == "" || e.size() == 0 {
			continue
		}
		if model := e.undatedModel(); plain[seller{"", model}] || plain[seller{e.Provider, model}] {
			// Its export still covers the period for other models.
			covered := &entry{Line: Line{Start: e.Start, End: e.End, Provider: e.Provider}, page: e.page, line: e.line}
			entries, e.Provider = append(entries, covered), ""
		}
	}
	return entries
}

func (b *Bill) noteWhatIsLeftOut(pages []*page) {
	if hole := findHole(pages); hole != "" {
		b.Incomplete, b.Notes = true, append(b.Notes, hole)
	}
	unread := unreadOf(pages)
	if columns := unread.list(true); columns != "" {
		b.Incomplete = true
		b.Notes = append(b.Notes, "The tokens in "+columns+" are not understood, and may be billed on top. See that the input and output hold them, and remove them from the export.")
	}
	if columns := unread.list(false); columns != "" {
		b.Notes = append(b.Notes, "The bill also has counts in "+columns+", which were not compared.")
	}
}

func linesOf(entries []*entry) []Line {
	lines := make([]Line, len(entries))
	for i, e := range entries {
		lines[i] = e.Line
	}
	return lines
}

func compareLines(a, b Line) int {
	return cmp.Or(a.Start.Compare(b.Start), a.End.Compare(b.End), cmp.Compare(a.Provider, b.Provider), cmp.Compare(b.Model, a.Model), compareBatch(a.Batch, b.Batch))
}

// compareBatch puts a batch after the other usage.
func compareBatch(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// merged adds up the rows of each period and model, and keeps one without usage only for an idle period. They must be in order.
func merged(rows []Line) (lines []Line) {
	for _, row := range rows {
		if len(lines) > 0 {
			last := &lines[len(lines)-1]
			if compareLines(*last, row) == 0 {
				last.add(&row)
				continue
			}
		}
		lines = append(lines, row)
	}
	for _, l := range lines {
		slices.SortFunc(l.rows(), func(a, b Row) int {
			return cmp.Or(cmp.Compare(a.Owner, b.Owner), cmp.Compare(a.Charge.Input, b.Charge.Input), cmp.Compare(a.Charge.Output, b.Charge.Output))
		})
	}
	var before Line
	return slices.DeleteFunc(lines, func(l Line) bool {
		isNeedless := l.size() == 0 && l.Model == "" && l.Provider == before.Provider && l.Start.Equal(before.Start) && l.End.Equal(before.End)
		before = l
		return isNeedless
	})
}
