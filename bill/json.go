package bill

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/sheet"
)

var errNoExport = errors.New(`the JSON is no usage export of OpenAI or Anthropic: want pages that have "data", with a start time in each item`)

// parseJSON reads the pages of a usage API. A bare list of a page's items is a page too.
func parseJSON(text []byte) (pages []page, err error) {
	for documents := json.NewDecoder(bytes.NewReader(text)); ; {
		var document json.RawMessage
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return pages, nil
		} else if err != nil {
			return nil, fmt.Errorf("the JSON is broken or cut off, after %d whole pages: %w", len(pages), err)
		}
		top := gjson.ParseBytes(document)
		list := top.Array()
		if !top.Get("0.data").Exists() {
			list = []gjson.Result{top}
		}
		for _, item := range list {
			p, err := parsePage(item)
			if err != nil {
				return nil, err
			}
			pages = append(pages, p)
		}
	}
}

func parsePage(top gjson.Result) (page, error) {
	p, items := page{hasMore: top.Get("has_more").Bool()}, top.Get("data")
	switch message := top.Get("error.message"); {
	case message.Exists():
		return p, fmt.Errorf("the provider answered with an error: %.200q", message.Str)
	case top.IsArray():
		items = top
	case !items.IsArray():
		return p, errNoExport
	}
	for _, item := range items.Array() {
		if err := p.addItem(item); err != nil {
			return p, err
		}
	}
	return p, nil
}

// addItem adds a period with its results, or a row of Anthropic's analytics.
func (p *page) addItem(item gjson.Result) error {
	period, err := periodOf(item)
	if err != nil {
		return err
	}
	p.lines = append(p.lines, period)
	results, group := item.Get("results").Array(), gjson.Result{}
	if usage := item.Get("usage"); usage.IsObject() {
		results, group, p.isUnordered = []gjson.Result{usage}, item.Get("group"), true
	} else if !item.Get("results").Exists() {
		return errNoExport
	}
	for _, result := range results {
		l, fields := period, result.Map()
		l.Model = cmp.Or(fields["model"].Str, group.Get("model").Str)
		if err := cmp.Or(l.readUsage(counterOf(fields)), checkKind(&l, fields)); err != nil {
			return fmt.Errorf("the period from %s: %w", l.Start.Format(time.RFC3339), err)
		}
		p.lines = append(p.lines, l)
	}
	return nil
}

var errCosts = errors.New("this is an export of costs, which has no tokens: export the usage instead")

func checkKind(l *Line, fields map[string]gjson.Result) error {
	switch {
	case fields["amount"].Exists():
		return errCosts
	case l.Usage.Input == absent:
		return errors.New("a result has no input tokens: export the usage of completions, messages or embeddings")
	case l.Model == "" && strings.Contains(fields["object"].Str, "embeddings"):
		return errors.New("a report of embeddings must be grouped by model")
	}
	return nil
}

func periodOf(item gjson.Result) (l Line, err error) {
	start, end := item.Get("start_time"), item.Get("end_time")
	if l.Provider = openAI; !start.Exists() {
		l.Provider, start, end = anthropic, item.Get("starting_at"), item.Get("ending_at")
	}
	if !start.Exists() {
		return l, errNoExport
	}
	from, hasStart := sheet.ParseDate(start.String())
	to, hasEnd := sheet.ParseDate(end.String())
	if l.Start, l.End = from.Time, to.Time; !hasStart || !hasEnd || !l.End.After(l.Start) {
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
