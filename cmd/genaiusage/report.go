package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/engine"
	"github.com/genaiusage/genaiusage/internal/figure"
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
	Skipped      []string         `json:"skipped_files,omitempty"`

	Files      int `json:"files"`
	Spans      int `json:"spans"`
	Traces     int `json:"traces"`
	ModelCalls int `json:"model_calls"`
	ToolCalls  int `json:"tool_calls"`

	Bill        *bill             `json:"bill,omitempty"`
	Findings    []*findingGroup   `json:"findings"`
	ByModel     []line            `json:"by_model"`
	ByProvider  []line            `json:"by_provider"`
	ByAgent     []line            `json:"by_agent"`
	ByTool      []line            `json:"by_tool"`
	ByAttribute map[string][]line `json:"by_attribute,omitempty"`
}

type line struct {
	Name  string           `json:"name"`
	Usage genaiusage.Usage `json:"usage"`

	figure figure.Figure
}

type bill struct {
	genaiusage.BillCheck
	Matches bool `json:"matches"`
}

// findingGroup is the findings of one rule, scope and severity.
type findingGroup struct {
	Rule     string           `json:"rule"`
	Severity string           `json:"severity"`
	Scope    string           `json:"scope"`
	Count    int              `json:"count"`
	AtStake  genaiusage.Usage `json:"at_stake"`
	Example  example          `json:"example"`
	Fix      string           `json:"fix"`

	worst   engine.Finding
	atStake figure.Pair
}

type example struct {
	TraceID string `json:"trace_id"`
	SpanID  string `json:"span_id"`
	Verdict string `json:"verdict,omitempty"`
	Message string `json:"message"`
}

func (o *options) isChosen(id trace.TraceID) bool { return strings.HasPrefix(id.String(), o.trace) }

func audit(o *options, stdin io.Reader, stdout, stderr io.Writer) (status int, err error) {
	result, l, err := analyze(o, stdin, stderr)
	if err != nil {
		return 0, err
	}
	r := newReport(o, result, l)
	failing := func(g *findingGroup) bool { return g.worst.Severity >= o.failOn }
	if slices.ContainsFunc(r.Findings, failing) || r.Bill != nil && !r.Bill.Matches {
		status = exitFindings
	}
	w := bufio.NewWriterSize(stdout, 64<<10)
	if o.json {
		err = writeJSON(w, r, result, o.tree)
	} else {
		p := printer{w, isTerminal(stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
		p.report(r, o.by)
		if o.tree {
			p.trees(result)
		}
	}
	return status, cmp.Or(err, w.Flush())
}

func newReport(o *options, result *engine.Result, l *loader) *report {
	counted := genaiusage.Report{
		Total: usageOf(result.Total), Unresolved: usageOf(result.Unresolved.Figure()), FlatSum: usageOf(result.Flat.Figure()),
		Unknown: result.Unknown, Layers: result.Layers, Turns: result.Turns,
	}
	r := &report{
		Version: 1, Total: counted.Total, Unresolved: counted.Unresolved, FlatSum: counted.FlatSum, UnknownCalls: counted.Unknown,
		Exact: counted.Exact() && l.cuts == nil, Incomplete: l.cuts != nil, CutAt: l.cuts, Skipped: l.skipped,
		Files: l.files, Spans: result.Spans, Traces: result.Traces, ModelCalls: result.Calls, ToolCalls: result.Executions,
		Findings: groupFindings(result), ByAttribute: map[string][]line{},
		ByModel: linesOf(result.ByModel), ByProvider: linesOf(result.ByProvider), ByAgent: linesOf(result.ByAgent), ByTool: linesOf(result.ByTool),
	}
	for i, key := range o.by {
		r.ByAttribute[key] = linesOf(result.ByGroup[i])
	}
	if o.billed != (genaiusage.Usage{}) {
		check, err := genaiusage.ReconcileBill(counted, o.billed, o.tolerance)
		r.Bill = &bill{check, err == nil}
	}
	return r
}

func usageOf(f figure.Figure) genaiusage.Usage {
	count := func(i int) genaiusage.Count {
		if !f[i].OK() {
			return genaiusage.Count{}
		}
		return genaiusage.Tokens(f[i].N())
	}
	return genaiusage.Usage{
		Input: count(figure.Input), Output: count(figure.Output),
		CacheRead: count(figure.CacheRead), CacheWrite: count(figure.CacheWrite), Reasoning: count(figure.Reasoning),
	}
}

func linesOf(lines []engine.Line) []line {
	converted := make([]line, len(lines))
	for i, l := range lines {
		converted[i] = line{l.Name, usageOf(l.Usage), l.Usage}
	}
	return converted
}

// groupFindings returns the groups, worst first. The example of each is the
// finding with the most at stake.
func groupFindings(result *engine.Result) []*findingGroup {
	type key struct {
		rule     engine.Rule
		severity engine.Severity
		scope    string
	}
	groups, index := []*findingGroup{}, map[key]*findingGroup{}
	for f := range result.Findings() {
		k := key{f.Rule, f.Severity, f.Span.Scope}
		g, stake := index[k], f.AtStake()
		if g == nil {
			g = &findingGroup{Rule: f.Rule.String(), Severity: f.Severity.String(), Scope: k.scope, worst: *f}
			groups, index[k] = append(groups, g), g
		} else if stake.Size() > g.worst.AtStake().Size() {
			g.worst = *f
		}
		g.Count, g.atStake = g.Count+1, g.atStake.Plus(stake)
	}
	for _, g := range groups {
		f := &g.worst
		g.AtStake, g.Fix = usageOf(g.atStake.Figure()), f.Fix()
		g.Example = example{f.TraceID.String(), f.Span.ID.String(), f.Verdict(), f.Seen() + " " + f.Problem()}
	}
	slices.SortFunc(groups, func(a, b *findingGroup) int {
		return cmp.Or(cmp.Compare(b.worst.Severity, a.worst.Severity), cmp.Compare(b.atStake.Size(), a.atStake.Size()),
			cmp.Compare(a.worst.Rule, b.worst.Rule), cmp.Compare(a.Scope, b.Scope))
	})
	return groups
}

type treeSpan struct {
	SpanID     string           `json:"span_id"`
	Name       string           `json:"name"`
	Depth      int              `json:"depth"`
	Verdict    string           `json:"verdict,omitempty"`
	Shown      genaiusage.Usage `json:"shown,omitzero"`
	Counted    genaiusage.Usage `json:"counted,omitzero"`
	Unresolved genaiusage.Usage `json:"unresolved,omitzero"`
	Unknown    bool             `json:"unknown,omitempty"`
}

type tree struct {
	TraceID string     `json:"trace_id"`
	Shape   string     `json:"shape"`
	Spans   []treeSpan `json:"spans"`
}

// writeJSON writes the report, and the trees one at a time, since all of them
// would take more memory than the analysis.
func writeJSON(w *bufio.Writer, r *report, result *engine.Result, withTrees bool) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil || !withTrees {
		_, _ = w.Write(append(text, '\n')) // Flush reports an error
		return err
	}
	_, _ = w.Write(text[:len(text)-len("\n}")])
	separator := ",\n  \"trees\": [\n    "
	for t := range result.EachTrace() {
		drawn := tree{t.ID.String(), t.Shape.String(), make([]treeSpan, t.Spans)}
		for i, s := range result.Rows(t) {
			drawn.Spans[i] = treeSpan{
				s.ID.String(), s.Name, s.Depth, s.Verdict, usageOf(s.Shown.Figure()), usageOf(s.Counted), usageOf(s.Unresolved.Figure()), s.Unknown,
			}
		}
		if text, err = json.Marshal(drawn); err != nil {
			return err
		}
		_, _ = w.WriteString(separator)
		_, _ = w.Write(text)
		separator = ",\n    "
	}
	_, _ = w.WriteString("\n  ]\n}\n")
	return nil
}
