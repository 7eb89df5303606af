package bill

import (
	"regexp"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/modelname"
	"github.com/genaiusage/genaiusage/internal/seller"
	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// This file finds the line of a bill that a call belongs on.

const day = 24 * time.Hour

// period is in Unix seconds, and leaves out its end.
type period struct{ start, end int64 }

var allTime, noTime = period{-1 << 62, 1 << 62}, period{1 << 62, -1 << 62}

// with returns the shortest period that holds p and q.
func (p period) with(q period) period { return period{min(p.start, q.start), max(p.end, q.end)} }

func (p period) holds(q period) bool { return p.start <= q.start && q.end <= p.end }

func periodOfLine(l *Line) period {
	if l.Start.IsZero() && l.End.IsZero() {
		return allTime
	}
	return period{l.Start.Unix(), l.End.Unix()}
}

// statement is one provider's part of a bill.
type statement struct {
	provider string
	periods  []period
	// models holds the undated names on it, and makers the makers of those.
	models, makers map[string]bool
	hasBatches     bool
}

func statementsOf(lines []Line) (list []*statement) {
	for i := range lines {
		l := &lines[i]
		at := slices.IndexFunc(list, func(s *statement) bool { return s.provider == l.Provider })
		if at < 0 {
			at, list = len(list), append(list, &statement{provider: l.Provider, models: map[string]bool{}, makers: map[string]bool{l.Provider: l.Provider != ""}})
		}
		s := list[at]
		s.periods = append(s.periods, periodOfLine(l))
		if l.size() > 0 {
			name, _ := modelname.Canonical(l.Model)
			s.models[name], s.makers[makerOf(name)], s.hasBatches = true, true, s.hasBatches || l.Batch
		}
	}
	for _, s := range list {
		s.periods = slices.Compact(s.periods)
	}
	// A named provider's statement has the first claim on a call.
	slices.SortFunc(list, func(a, b *statement) int { return strings.Compare(b.provider, a.provider) })
	return list
}

// periodAt returns the period that holds a time, and whether the statement covers it. An export
// may leave out an idle day. Outside its periods, a period is as much of a day as lies there.
func (s *statement) periodAt(t time.Time) (p period, isCovered bool) {
	start, now := t.Truncate(day).Unix(), t.Unix()
	p = period{start, start + int64(day.Seconds())}
	i := sort.Search(len(s.periods), func(i int) bool { return s.periods[i].end > now })
	if i < len(s.periods) {
		if s.periods[i].start <= now {
			return s.periods[i], true
		}
		p.end = min(p.end, s.periods[i].start)
	}
	if i > 0 {
		p.start = max(p.start, s.periods[i-1].end)
	}
	return p, 0 < i && i < len(s.periods)
}

// Embeddings are in a report of their own, so an export of completions need not have them.
var openAIModel = regexp.MustCompile(`^(ft:)?(gpt-|chatgpt|codex|o\d)`)

// makerOf returns who makes a model, or else the start of its name.
func makerOf(name string) string {
	switch {
	case strings.HasPrefix(name, "claude"):
		return anthropic
	case openAIModel.MatchString(name) && !strings.HasPrefix(name, "gpt-oss"):
		return openAI
	}
	maker, _, _ := strings.Cut(name, "-")
	return maker
}

// origin is what tells the line of a call, beside its time.
type origin struct {
	provider, host, model string
	isBatch               bool
}

func originOf(c *genaiusage.Call) origin {
	return origin{c.Provider, c.Host, c.Model, c.Charge != nil && c.Charge.Tier == usageblock.Batch}
}

// isResold reports whether another than its maker bills for a call.
func (o *origin) isResold() bool {
	prefix, _, hasPrefix := strings.Cut(o.model, "/")
	isOnOwnServer := o.host != "" && seller.OfHost(o.host) == "" && modelname.IsKnown(o.model) && !modelname.IsClosed(o.model)
	return seller.Resells(o.provider) || hasPrefix && seller.Resells(prefix) || modelname.IsBedrockID(o.model) || isOnOwnServer
}

// route says where the calls of one origin go.
type route struct {
	// The name is that of their lines, without a date. It is empty for lines that are for all models.
	modelKey
	date string
	// isExpected is whether the statement should have them, and isUnnamed whether it cannot be told on which line.
	isExpected, isUnnamed bool
}

var noStatement statement

func routeOf(statements []*statement, o origin) route {
	provider, isResold := strings.ToLower(o.provider), o.isResold()
	name, date := modelname.Canonical(o.model)
	on := func(s *statement, name string) modelKey {
		return modelKey{statement: s, name: name, isBatch: o.isBatch && s.hasBatches}
	}
	find := func(test func(*statement) bool) *statement {
		if i := slices.IndexFunc(statements, func(s *statement) bool { return (s.provider == "" || !isResold) && test(s) }); i >= 0 {
			return statements[i]
		}
		return nil
	}
	sells := func(s *statement) bool {
		if name == "" {
			return s.provider == "" || strings.Contains(provider, s.provider) || !slices.Contains([]string{openAI, anthropic}, provider)
		}
		return s.makers[makerOf(name)]
	}
	if s := find(func(s *statement) bool { return name != "" && s.models[name] }); s != nil {
		return route{on(s, name), date, true, false}
	}
	if s := find(func(s *statement) bool { return s.models[""] && (s.provider == "" || sells(s)) }); s != nil {
		return route{modelKey: on(s, ""), isExpected: true}
	}
	if s := find(sells); s != nil {
		return route{on(s, name), date, true, name == ""}
	}
	return route{modelKey: modelKey{statement: &noStatement, name: name, provider: o.provider}, date: date}
}
