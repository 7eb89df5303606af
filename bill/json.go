package bill

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/sheet"
)

var errNoExport = errors.New(`the JSON is no usage export or cost export of OpenAI or Anthropic: want pages that have "data", with a start time in each item`)

// jsonReader reads the answers of a usage API from one file.
type jsonReader struct {
	source
	text  []byte
	pages []*page
	// base is the offset of the document that is being read. line is the line of the offset seen.
	base, seen, line int
	// meanings remembers that of each field.
	meanings map[string]meaning
	items    itemReader
}

// parseJSON reads the pages of a usage API. A bare list of a page's items is a page too.
func parseJSON(text []byte, from source) ([]*page, error) {
	r := &jsonReader{source: from, text: text, line: 1, meanings: map[string]meaning{}, items: itemReader{}}
	for _, name := range slices.Concat(countNames...) {
		r.meanings[name] = noUsage // a line has them already
	}
	for documents := jsontext.NewDecoder(bytes.NewReader(text), jsontext.AllowInvalidUTF8(true)); ; {
		document, err := documents.ReadValue()
		if errors.Is(err, io.EOF) {
			return r.pages, nil
		} else if err != nil {
			return nil, r.broken(err)
		}
		r.base = int(documents.InputOffset()) - len(document)
		top := gjson.ParseBytes(document)
		answers := []gjson.Result{top}
		if top.Get("0.data").Exists() {
			answers = top.Array()
		}
		for _, answer := range answers {
			if err := r.readAnswer(answer); err != nil {
				return nil, fmt.Errorf("line %d: %w", r.line, err)
			}
		}
	}
}

func (r *jsonReader) broken(err error) error {
	var syntax *jsontext.SyntacticError
	if errors.As(err, &syntax) {
		r.moveTo(int(syntax.ByteOffset) - r.base)
	}
	return fmt.Errorf("line %d: the JSON is broken or cut off, after %d whole pages: %w", r.line, len(r.pages), err)
}

// moveTo counts the lines up to an offset in the document.
func (r *jsonReader) moveTo(offset int) {
	to := min(max(r.base+offset, r.seen), len(r.text))
	r.line, r.seen = r.line+bytes.Count(r.text[r.seen:to], []byte("\n")), to
}

func itemsOf(answer gjson.Result) ([]gjson.Result, error) {
	switch message, data := answer.Get("error.message"), answer.Get("data"); {
	case message.Exists():
		return nil, fmt.Errorf("the provider answered with an error: %.200q", message.Str)
	case answer.IsArray():
		return answer.Array(), nil
	case data.IsArray():
		return data.Array(), nil
	}
	return nil, errNoExport
}

// readAnswer adds a page. An answer has each period once, so a period that comes again is from another one, which was joined to it.
func (r *jsonReader) readAnswer(answer gjson.Result) error {
	r.moveTo(answer.Index)
	items, err := itemsOf(answer)
	if err != nil {
		return err
	}
	hasMore := answer.Get("has_more")
	paging := &paging{hasMore: hasMore.Bool() || !hasMore.Exists() && answer.Get("next_page").Str != "", digest: sha256.Sum256([]byte(r.account + answer.Raw))}
	pages, times := []*page{newPage(r.source)}, map[period]int{}
	for _, item := range items {
		r.moveTo(item.Index)
		l, err := periodOf(item)
		if err != nil {
			return err
		}
		at := periodOfLine(&l)
		if times[at] == len(pages) {
			pages = append(pages, newPage(r.source))
		}
		if err := r.addItem(pages[times[at]], item, l); err != nil {
			return fmt.Errorf("the period from %s: %w", l.Start.Format(time.RFC3339), err)
		}
		if item.Get("results").Exists() {
			times[at]++
		}
		paging.provider = l.Provider
	}
	paging.periods = slices.SortedFunc(maps.Keys(times), func(a, b period) int { return cmp.Compare(a.start, b.start) })
	pages[0].paging = paging
	r.pages = append(r.pages, pages...)
	return nil
}

// addItem adds a period with its results, or a row of Anthropic's analytics.
func (r *jsonReader) addItem(p *page, item gjson.Result, period Line) error {
	p.add(period, r.line, scope{})
	results := item.Get("results")
	switch usage, cost := item.Get("usage"), item.Get("cost"); {
	case usage.IsObject():
		return r.addResult(p, usage, item.Get("group").Map(), period)
	case cost.IsObject():
		return r.addCost(p, cost.Map(), item.Get("group").Map(), &period)
	case !results.IsArray():
		return errors.New(`it has no list of "results", so this is no usage export of OpenAI or Anthropic`)
	}
	for _, result := range results.Array() {
		if err := r.addResult(p, result, nil, period); err != nil {
			return err
		}
	}
	return nil
}

func (r *jsonReader) addResult(p *page, result gjson.Result, group map[string]gjson.Result, l Line) error {
	r.moveTo(result.Index)
	fields, names := result.Map(), scope{}
	if fields["amount"].Exists() {
		return r.addCost(p, fields, group, &l)
	}
	l.Model = cmp.Or(fields["model"].Str, group["model"].Str)
	if err := l.readUsage(counterOf(fields)); err != nil {
		return err
	}
	if err := checkKind(&l, fields); err != nil {
		return err
	}
	if err := l.readDetails(counterOf(fields), func(name string) string { return cmp.Or(fields[name].String(), group[name].String()) }); err != nil {
		return err
	}
	for name, value := range group {
		if name != "model" {
			names.set(name, value.String())
		}
	}
	for name, value := range fields {
		if r.meaningOf(name) == splitsUsage {
			names.set(name, value.String())
		}
		r.noteField(p.unread, name, value, &l)
	}
	p.add(l, r.line, names)
	return nil
}

func (r *jsonReader) meaningOf(name string) meaning {
	m, ok := r.meanings[name]
	if !ok {
		m = meaningOf(name)
		r.meanings[name] = m
	}
	return m
}

// noteField looks at a figure of a result, or at those that an object in it has.
func (r *jsonReader) noteField(u unread, name string, value gjson.Result, l *Line) {
	if !value.IsObject() {
		u.add(name, r.meaningOf(name), value.Num, l)
		return
	}
	for inner, value := range value.Map() {
		u.add(name+"."+inner, r.meaningOf(name+"."+inner), value.Num, l)
	}
}

func checkKind(l *Line, fields map[string]gjson.Result) error {
	isInputOnly := func() bool { return hasNoOutput(fields["object"].Str) || hasNoOutput(l.Model) }
	switch {
	case l.Usage.Input == absent:
		return errors.New("a result has no input tokens: export the usage of completions, messages or embeddings")
	case l.Usage.Output == absent && !isInputOnly():
		return errors.New("a result has no output_tokens: use the file as it was exported")
	case l.Model == "" && isInputOnly():
		return errors.New("a report of embeddings must be grouped by model")
	}
	return nil
}

func periodOf(item gjson.Result) (l Line, err error) {
	start, end := item.Get("start_time"), item.Get("end_time")
	l.Provider = openAI
	if !start.Exists() {
		l.Provider, start, end = anthropic, item.Get("starting_at"), item.Get("ending_at")
	}
	if !start.Exists() {
		return l, errNoExport
	}
	from, hasStart := sheet.ParseDate(start.String())
	to, hasEnd := sheet.ParseDate(end.String())
	l.Start, l.End = from.Time, to.Time
	if !hasStart || !hasEnd || !l.End.After(l.Start) {
		return l, fmt.Errorf("%.40q to %.40q is no period", start.String(), end.String())
	}
	return l, nil
}

func counterOf(fields map[string]gjson.Result) counter {
	return func(names []string) (genaiusage.Count, error) {
		for _, name := range names {
			outer, inner, isNested := strings.Cut(name, ".")
			value := fields[outer]
			if isNested {
				value = value.Get(inner)
			}
			if value.Type == gjson.Null {
				continue
			}
			n, err := strconv.ParseFloat(value.String(), 64)
			if err != nil || n < 0 || n > sheet.MaxCount || n != math.Trunc(n) {
				return absent, fmt.Errorf("%s is %.40s, which is no number of tokens", name, value.Raw)
			}
			return genaiusage.Tokens(int64(n)), nil
		}
		return absent, nil
	}
}
