package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/genaiusage/genaiusage"
)

// report is the outcome of an audit. Its JSON is a stored format: fields may be
// added, and any other change needs a new version.
type report struct {
	Version      int              `json:"version"`
	Total        genaiusage.Usage `json:"total"`
	Unresolved   genaiusage.Usage `json:"unresolved"`
	FlatSum      genaiusage.Usage `json:"flat_sum"`
	UnknownCalls int              `json:"unknown_calls"`
	Exact        bool             `json:"exact"`
	Incomplete   bool             `json:"incomplete"`
	CutAt        []string         `json:"cut_at,omitempty"`
	Unread       []string         `json:"unread,omitempty"`
	UnreadCount  int              `json:"unread_count,omitempty"`
	Skipped      []string         `json:"skipped_files,omitempty"`

	Files         int `json:"files"`
	Requests      int `json:"requests,omitempty"`
	Spans         int `json:"spans"`
	Traces        int `json:"traces"`
	ExactTraces   int `json:"exact_traces"`
	SampledTraces int `json:"sampled_traces,omitempty"`
	ModelCalls    int `json:"model_calls"`
	ToolCalls     int `json:"tool_calls"`

	Bill        *bill             `json:"bill,omitempty"`
	Findings    []*findingGroup   `json:"findings"`
	ByModel     []line            `json:"by_model"`
	ByProvider  []line            `json:"by_provider"`
	ByAgent     []line            `json:"by_agent"`
	ByTool      []line            `json:"by_tool"`
	ByAttribute map[string][]line `json:"by_attribute,omitempty"`
	ToolResults []*toolResults    `json:"tool_results,omitempty"`
}

type line struct {
	Name       string           `json:"name"`
	Usage      genaiusage.Usage `json:"usage"`
	Unresolved genaiusage.Usage `json:"unresolved,omitzero"`
	Unknown    int              `json:"unknown_calls,omitempty"`
	Cost       genaiusage.Cost  `json:"cost,omitzero"`
}

type bill struct {
	genaiusage.BillCheck
	Matches bool `json:"matches"`
}

func audit(o *options, s streams) (status int, err error) {
	l, err := loadFiles(o, s)
	if err != nil {
		return 0, err
	}
	return conclude(o, l, s.report)
}

// conclude writes the report on what has been loaded, and returns the exit status.
func conclude(o *options, l *loader, stdout io.Writer) (status int, err error) {
	r := newReport(o, l)
	switch {
	case r.Traces == 0 && o.trace != "":
		return 0, fmt.Errorf("no GenAI trace has an id that starts with %s", o.trace)
	case r.Traces == 0 && r.Unread != nil:
		return 0, fmt.Errorf("no GenAI span could be read: %s", r.Unread[0])
	case r.Traces == 0:
		return 0, fmt.Errorf("no GenAI span among %s, so nothing was checked: is this the right export, and are the model calls instrumented?",
			plural(r.Spans, "span"))
	}
	failing := func(g *findingGroup) bool { return g.worst.Severity >= o.failOn }
	if slices.ContainsFunc(r.Findings, failing) || r.Bill != nil && !r.Bill.Matches {
		status = exitFindings
	}
	w := bufio.NewWriterSize(stdout, 64<<10)
	return status, cmp.Or(write(w, r, o, l.analyzer, hasColour(stdout)), w.Flush())
}

func hasColour(w io.Writer) bool {
	return isTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

func write(w *bufio.Writer, r *report, o *options, analyzer *genaiusage.Analyzer, colour bool) error {
	var trees traces
	if o.tree {
		trees = tracesOf(analyzer)
	}
	if o.json {
		return writeJSON(w, r, trees)
	}
	p := printer{w, colour}
	p.report(r, o.by)
	if trees != nil {
		trees(p.tree)
	}
	return nil
}

// traces calls visit on each GenAI trace.
type traces func(visit func(genaiusage.Trace))

// tracesOf counts the spans once more, since keeping every tree would take more
// memory than the spans do.
func tracesOf(analyzer *genaiusage.Analyzer) traces {
	return func(visit func(genaiusage.Trace)) {
		analyzer.Summary(func(d genaiusage.Details) {
			if d.Trace.Spans != nil {
				visit(d.Trace)
			}
		})
	}
}

func newReport(o *options, l *loader) *report {
	groups, tools := findingGroups{}, toolRanking{}
	counted := l.analyzer.Summary(func(d genaiusage.Details) {
		groups.add(d.Findings)
		tools.add(d.ToolCalls)
	})
	r := &report{
		Version: 1, Total: counted.Total, Unresolved: counted.Unresolved, FlatSum: counted.FlatSum, UnknownCalls: counted.Unknown,
		Exact: counted.Exact() && l.gaps == nil, Incomplete: l.gaps != nil, CutAt: l.cuts, Unread: l.gaps, UnreadCount: l.gapCount, Skipped: l.skipped,
		Files: l.files, Requests: l.requests, Spans: counted.Spans, Traces: counted.GenAITraces, ExactTraces: counted.ExactTraces, SampledTraces: counted.SampledTraces,
		ModelCalls: counted.ModelCalls, ToolCalls: counted.ToolExecutions,
		Findings: groups.worstFirst(), ToolResults: tools.dearestFirst(), ByAttribute: map[string][]line{},
		ByModel: linesOf(counted.ByModel), ByProvider: linesOf(counted.ByProvider), ByAgent: linesOf(counted.ByAgent), ByTool: linesOf(counted.ByTool),
	}
	for key, lines := range counted.ByAttribute {
		r.ByAttribute[key] = linesOf(lines)
	}
	if o.billed != (genaiusage.Usage{}) {
		check, err := genaiusage.ReconcileBill(counted, o.billed, o.tolerance)
		r.Bill = &bill{check, err == nil}
	}
	return r
}

func linesOf(lines []genaiusage.Line) []line {
	converted := make([]line, len(lines))
	for i, l := range lines {
		converted[i] = line(l)
	}
	return converted
}
