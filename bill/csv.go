package bill

import (
	"errors"
	"slices"
	"time"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/sheet"
)

// The times in ISO form come first, since a spreadsheet may have rounded the others.
var (
	startNames = []string{"start_time_iso", "start_time", "usage_date_utc", "starting_at", "date", "day", "month", "period"}
	endNames   = []string{"end_time_iso", "end_time", "ending_at"}
	modelNames = []string{"model", "model_version", "model_name"}
)

func has(s *sheet.Sheet, names ...string) bool { return s.Column(names...) != sheet.Absent }

func parseCSV(text []byte) (page, error) {
	s, err := sheet.Parse(text, func(s *sheet.Sheet) bool {
		return has(s, startNames...) && has(s, slices.Concat(modelNames, inputNames, uncachedNames, []string{"amount_value"})...)
	})
	switch {
	case errors.Is(err, sheet.ErrNoHeader):
		return page{}, errors.New("want a usage export of OpenAI or Anthropic, or CSV with the columns date,model,input_tokens,output_tokens")
	case err != nil:
		return page{}, err
	case has(s, slices.Concat(inputNames, uncachedNames)...):
		return readRows(s)
	case has(s, "amount_value", "cost_usd"):
		return page{}, errCosts
	}
	return page{}, errors.New("the file has no column of input tokens: name it input_tokens, and that of output output_tokens")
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

func readRows(s *sheet.Sheet) (page, error) {
	rows := slices.DeleteFunc(s.Rows, func(r sheet.Row) bool { return r.IsRemark() })
	lines, err := periodsOf(s, rows)
	if err != nil {
		return page{}, err
	}
	provider, model := providerOf(s), s.Column(modelNames...)
	for i := range rows {
		row, l := &rows[i], &lines[i]
		l.Provider, l.Model = provider, row.Text(model)
		switch err := l.readUsage(cellsOf(s, row)); {
		case errors.Is(err, errCacheAboveInput):
			return page{}, row.Wrap(err)
		case err != nil:
			return page{}, err
		case l.Model != "" && l.Usage.Input == absent:
			return page{}, row.Wrap(errors.New("it has a model and no input tokens: write 0 if there were none"))
		case l.Usage.Input != absent && has(s, outputNames...) && row.IsShort(s.Column(outputNames...)):
			return page{}, row.Wrap(errors.New("it ends before its output tokens, as if the file were cut off"))
		}
	}
	return page{lines: lines}, nil
}

func cellsOf(s *sheet.Sheet, row *sheet.Row) counter {
	return func(names []string) (genaiusage.Count, error) {
		n, present, err := row.Count(s.Column(names...))
		if !present {
			return absent, err
		}
		return genaiusage.Tokens(n), nil
	}
}

// periodsOf returns a line for each row, with only its period.
func periodsOf(s *sheet.Sheet, rows []sheet.Row) ([]Line, error) {
	starts, err := sheet.Dates(rows, s.Column(startNames...))
	if err != nil {
		return nil, err
	}
	ends := impliedEnds(starts)
	if column := s.Column(endNames...); column != sheet.Absent {
		if ends, err = sheet.Dates(rows, column); err != nil {
			return nil, err
		}
	}
	lines := make([]Line, len(rows))
	for i := range lines {
		if lines[i].Start, lines[i].End = starts[i].Time, ends[i].Time; !lines[i].End.After(lines[i].Start) {
			return nil, rows[i].Wrap(errors.New("its period does not end after it starts"))
		}
	}
	return lines, nil
}

// impliedEnds takes the periods to be days, unless some start within a day, or within an hour.
func impliedEnds(starts []sheet.Date) []sheet.Date {
	length := day
	for _, finer := range []time.Duration{time.Hour, time.Minute, time.Second} {
		if slices.ContainsFunc(starts, func(d sheet.Date) bool { return d.Sub(starts[0].Time)%length != 0 }) {
			length = finer
		}
	}
	if len(starts) > 0 && starts[0].Equal(starts[len(starts)-1].Time) && !starts[0].Equal(starts[0].Truncate(day)) {
		length = min(length, time.Hour)
	}
	ends := make([]sheet.Date, len(starts))
	for i, start := range starts {
		if ends[i].Time = start.Add(length); start.IsMonth {
			ends[i].Time = start.AddDate(0, 1, 0)
		}
	}
	return ends
}
