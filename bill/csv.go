package bill

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/sheet"
)

// The times in ISO form come first, since a spreadsheet may have rounded the others.
var (
	startNames = []string{"chargeperiodstart", "charge_period_start", "start_time_iso", "start_time", "usage_date_utc", "starting_at", "date", "day", "month", "period"}
	endNames   = []string{"chargeperiodend", "charge_period_end", "end_time_iso", "end_time", "ending_at"}
	modelNames = []string{"model", "model_version", "model_name", "model_id"}
	// Either kind of input makes a row one of usage.
	anyInputNames = slices.Concat(uncachedNames, inputNames)
)

func has(s *sheet.Sheet, names ...string) bool { return s.Column(names...) != sheet.Absent }

func isHeader(s *sheet.Sheet) bool {
	// OpenAI's export of a time without usage has only the times.
	return has(s, startNames...) && (has(s, slices.Concat(modelNames, anyInputNames, []string{"end_time_iso", "end_time"})...) || hasMoney(s))
}

// parseCSV returns a page for each time that the header stands in the file.
func parseCSV(text []byte, from source) ([]*page, error) {
	s, err := sheet.Parse(text, isHeader)
	if errors.Is(err, sheet.ErrNoHeader) {
		return nil, errors.New("there is no header on line 1 or near it: want an export of OpenAI or Anthropic, a FOCUS export, " +
			"or CSV with the columns date,model,input_tokens,output_tokens or date,usd")
	} else if err != nil {
		return nil, err
	}
	if hasMoney(s) && !has(s, slices.Concat(anyInputNames, outputNames)...) {
		return parseCosts(s, from)
	}
	pages, err := parseUsage(s, from)
	if err != nil || !has(s, "usd") {
		return pages, err
	}
	// Any other column of money beside tokens may be somebody's estimate.
	costs, err := parseCosts(s, from)
	return append(pages, costs...), err
}

func parseUsage(s *sheet.Sheet, from source) ([]*page, error) {
	t := tableOf(s)
	rows := t.rowsWithoutSums()
	if err := t.checkHeader(rows); err != nil {
		return nil, s.Wrap(err)
	}
	t.hasModels = slices.ContainsFunc(rows, func(r sheet.Row) bool { return r.Text(t.model) != "" })
	pages, err := t.pagesOf(rows, from, t.addRow)
	for _, c := range append([]sheet.Column{t.input, t.output}, t.addends...) {
		err = cmp.Or(err, t.checkSums(c, 0, func(row *sheet.Row) (float64, bool) {
			n, present, _ := row.Count(c)
			return float64(n), present
		}))
	}
	return pages, err
}

// pagesOf passes each row to add, with its page and its period.
func (t *table) pagesOf(rows []sheet.Row, from source, add func(*page, *sheet.Row, Line) error) (pages []*page, err error) {
	lines, err := periodsOf(t.Sheet, rows)
	if err != nil {
		return nil, err
	}
	for i := range rows {
		if i == 0 || rows[i].Part != rows[i-1].Part {
			pages = append(pages, newPage(from))
		}
		if err := add(pages[len(pages)-1], &rows[i], lines[i]); err != nil {
			return nil, err
		}
	}
	return pages, nil
}

// table is a sheet, and what each of its columns is for.
type table struct {
	*sheet.Sheet
	provider                    string
	start, model, input, output sheet.Column
	// addends are the columns of cache that are added to the input.
	addends, dimensions []sheet.Column
	others              []otherColumn
	// hasModels is whether any row names its model.
	hasModels bool
}

// otherColumn is one that usage is not read from.
type otherColumn struct {
	sheet.Column
	name    string
	meaning meaning
	// twin is the column that is read in its place, if it has the name of a count too.
	twin sheet.Column
}

func tableOf(s *sheet.Sheet) *table {
	t := &table{
		Sheet: s, provider: providerOf(s),
		start: s.Column(startNames...), model: s.Column(modelNames...), input: s.Column(anyInputNames...), output: s.Column(outputNames...),
	}
	for _, names := range cacheNames {
		if has(s, uncachedNames...) && has(s, names...) {
			t.addends = append(t.addends, s.Column(names...))
		}
	}
	for i, name := range s.Names() {
		c := otherColumn{sheet.Column(i), cmp.Or(name, fmt.Sprint("column ", i+1)), meaningOf(name), twinOf(s, name)}
		switch {
		case c.meaning == splitsUsage:
			t.dimensions = append(t.dimensions, c.Column)
		case c.twin != c.Column && c.meaning != noUsage && !slices.Contains(slices.Concat(startNames, endNames, modelNames), name):
			t.others = append(t.others, c)
		}
	}
	return t
}

func twinOf(s *sheet.Sheet, name string) sheet.Column {
	for _, names := range countNames {
		if slices.Contains(names, name) {
			return s.Column(names...)
		}
	}
	return sheet.Absent
}

func providerOf(s *sheet.Sheet) string {
	switch {
	case has(s, "usage_input_tokens_no_cache"):
		return anthropic
	case has(s, "num_model_requests", "start_time_iso"):
		return openAI
	}
	return ""
}

// checkHeader refuses a file that lacks a column which its rows need.
func (t *table) checkHeader(rows []sheet.Row) error {
	hasMoreThanTimes := t.model != sheet.Absent || t.output != sheet.Absent || t.others != nil
	needsOutput := func(r sheet.Row) bool { return r.Text(t.input) != "" && !hasNoOutput(r.Text(t.model)) }
	switch {
	case t.input == sheet.Absent && hasMoreThanTimes:
		return t.lacks("input")
	case t.output == sheet.Absent && slices.ContainsFunc(rows, needsOutput):
		return t.lacks("output")
	case t.provider == anthropic && has(t.Sheet, slices.Concat(shortNames, hourNames)...):
		for _, name := range []string{"usage_input_tokens_cache_write_5m", "usage_input_tokens_cache_write_1h", "usage_input_tokens_cache_read"} {
			if !has(t.Sheet, name) {
				return fmt.Errorf("the file lacks the column %s, which is a part of the input: use the file as it was exported", name)
			}
		}
	}
	return nil
}

func (t *table) lacks(side string) error {
	problem := fmt.Sprintf("the file has no column of %s tokens: add one, or name it %[1]s_tokens", side)
	if t.input == sheet.Absent && t.output == sheet.Absent {
		problem += ", or name a column of US dollars usd"
	}
	unknown := unread{}
	for _, c := range t.others {
		if c.meaning == unknownCount || c.meaning == unknownTokens {
			unknown[c.name] = true
		}
	}
	if len(unknown) > 0 {
		problem += " (not understood: " + unknown.list(true) + ")"
	}
	return errors.New(problem)
}

// addRow reads the rest of a line that has its period.
func (t *table) addRow(p *page, row *sheet.Row, l Line) (err error) {
	l.Provider = t.provider
	l.Model, err = row.Name(t.model)
	if err != nil {
		return err
	}
	switch err := l.readUsage(t.cellsOf(row)); {
	case errors.Is(err, errCacheAboveInput):
		return row.Wrap(err)
	case err != nil:
		return err
	}
	if err := cmp.Or(t.checkCells(row, &l), t.noteOthers(p.unread, row, &l)); err != nil {
		return err
	}
	if err := l.readDetails(t.cellsOf(row), func(name string) string { return row.Text(t.Column(name)) }); err != nil {
		return err
	}
	names := scope{}
	for _, c := range t.dimensions {
		names.set(t.Names()[c], row.Text(c))
	}
	p.add(l, row.Line, names)
	return nil
}

func (t *table) cellsOf(row *sheet.Row) counter {
	return func(names []string) (genaiusage.Count, error) {
		n, present, err := row.Count(t.Column(names...))
		if !present {
			return absent, err
		}
		return genaiusage.Tokens(n), nil
	}
}

// checkCells refuses a row that has lost a cell, or gained one.
func (t *table) checkCells(row *sheet.Row, l *Line) error {
	isIdle := l.Model == "" && l.Usage == genaiusage.Usage{}
	needed := append([]sheet.Column{t.input}, t.addends...)
	if t.output != sheet.Absent && (l.Usage.Output != absent || !hasNoOutput(l.Model)) {
		needed = append(needed, t.output)
	}
	last := slices.Max(needed)
	switch {
	case t.input == sheet.Absent:
		return nil
	case row.IsShort(last):
		return row.Wrap(fmt.Errorf("it ends before %s, as if the file were cut off", t.Names()[last]))
	case isIdle:
		return nil
	case row.IsWide() && int(last) < len(t.Names())-1:
		// The blank cell that was pushed out is the only sign of a number that a comma has split.
		return row.Wrap(sheet.ErrTooWide)
	case l.Model == "" && l.size() > 0 && t.hasModels:
		return row.Wrap(errors.New("it has tokens and no model, while other rows name theirs"))
	}
	for _, c := range needed {
		if _, present, _ := row.Count(c); !present {
			return row.Wrap(fmt.Errorf("it has no %s: write 0 if there were none", t.Names()[c]))
		}
	}
	return nil
}

// noteOthers looks at the figures that a row has beside its usage. A provider's export is read whatever
// they are, since providers add columns. A team's own file must say where its tokens belong.
func (t *table) noteOthers(u unread, row *sheet.Row, l *Line) error {
	for _, c := range t.others {
		if c.twin != sheet.Absent && row.Text(c.twin) == row.Text(c.Column) {
			continue
		}
		figure, _ := row.Figure(c.Column)
		if t.provider == "" && c.meaning.exceeds(figure, l) {
			return row.Fail(c.Column, "may be tokens beyond the input and output: see that those two hold them, and remove this column")
		}
		u.add(c.name, c.meaning, figure, l)
	}
	return nil
}
