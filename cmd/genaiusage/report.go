package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/bill"
	"github.com/genaiusage/genaiusage/internal/english"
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

	Files int `json:"files"`
	// Ledgers counts those of the files that hold calls, and no spans.
	Ledgers       int `json:"ledgers,omitempty"`
	Requests      int `json:"requests,omitempty"`
	Spans         int `json:"spans"`
	Traces        int `json:"traces"`
	ExactTraces   int `json:"exact_traces"`
	SampledTraces int `json:"sampled_traces,omitempty"`
	ModelCalls    int `json:"model_calls"`
	VerifiedCalls int `json:"verified_calls"`
	ToolCalls     int `json:"tool_calls"`

	Since    time.Time       `json:"since,omitzero"`
	Until    time.Time       `json:"until,omitzero"`
	Cost     genaiusage.Cost `json:"cost,omitzero"`
	FlatCost genaiusage.Cost `json:"flat_cost,omitzero"`
	Prices   *priceSource    `json:"prices,omitempty"`
	Sampling *sample         `json:"sampling,omitempty"`

	Receipts *receiptReport `json:"receipts,omitempty"`
	// NoReceipts says why a run that was to take receipts has none.
	NoReceipts       string        `json:"no_receipts,omitempty"`
	Unverified       []*unverified `json:"not_verified,omitempty"`
	UncapturedScopes []string      `json:"uncaptured_scopes,omitempty"`

	Bill        *billReport        `json:"bill,omitempty"`
	Invoice     *bill.Invoice      `json:"invoice,omitempty"`
	Chargeback  *chargeback        `json:"chargeback,omitempty"`
	Change      *changeReport      `json:"change,omitempty"`
	Limits      []limit            `json:"limits,omitempty"`
	Findings    []*findingGroup    `json:"findings"`
	ByModel     []*line            `json:"by_model"`
	ByProvider  []*line            `json:"by_provider"`
	ByAgent     []*line            `json:"by_agent"`
	ByTool      []*line            `json:"by_tool"`
	ByAttribute map[string][]*line `json:"by_attribute,omitempty"`
	ToolResults []*toolResults     `json:"tool_results,omitempty"`

	CostliestRuns []run           `json:"costliest_runs,omitempty"`
	RepeatedTools []*repeatedTool `json:"repeated_tools,omitempty"`
	Days          []day           `json:"days,omitempty"`

	missingKeys []string
}

func audit(o *options, s streams) (status int, err error) {
	l, err := loadFiles(o, s)
	if err != nil {
		return 0, err
	}
	defer l.ledgers.removeTemporary()
	return conclude(o, l, s)
}

// conclude writes the report on what has been loaded, and returns the exit status.
func conclude(o *options, l *loader, s streams) (status int, err error) {
	r, err := newReport(o, l, s.files)
	if err != nil {
		return 0, err
	}
	switch period := describePeriod(o.since, o.until); {
	case r.Traces == 0 && period != "" && l.spans+r.Ledgers > 0:
		return 0, fmt.Errorf("no GenAI span began %s", period)
	case r.Traces == 0 && o.trace != "":
		return 0, fmt.Errorf("no GenAI trace has an id that starts with %s", o.trace)
	case r.Traces == 0 && r.Unread != nil:
		return 0, fmt.Errorf("no GenAI span could be read: %s", r.Unread[0])
	case r.Traces == 0:
		return 0, fmt.Errorf("no GenAI span among %s, so nothing was checked: is this the right export, and are the model calls instrumented?%s",
			english.Plural(r.Spans, "span"), cellIf(r.NoReceipts != "", " "+r.NoReceipts))
	}
	failing := func(g *findingGroup) bool { return g.worst.Severity >= o.failOn }
	if slices.ContainsFunc(r.Findings, failing) || !r.passesChecks() {
		status = exitFindings
	}
	err = publish(r, o, l.analyzer, s.files)
	for _, message := range r.missingKeys {
		complain(s.err, errors.New(message))
	}
	return status, err
}

// passesChecks reports whether the bill, the invoice and the limits hold, as far as there are any.
func (r *report) passesChecks() bool {
	fails := func(l limit) bool { return l.Verdict != within }
	return (r.Bill == nil || r.Bill.Matches) && (r.Invoice == nil || r.Invoice.Matches) && !slices.ContainsFunc(r.Limits, fails)
}

func publish(r *report, o *options, analyzer *genaiusage.Analyzer, f files) error {
	w := bufio.NewWriterSize(f.report, 64<<10)
	if err := write(w, r, o, analyzer, hasColour(f.report.writing)); err != nil {
		return err
	}
	_ = w.Flush() // the output keeps any error
	if f.html != nil {
		if err := writePage(f.html, r, o.by); err != nil {
			return err
		}
	}
	if f.chargeback != nil {
		_ = r.Chargeback.write(f.chargeback) // the output keeps any error
	}
	return f.commitReports()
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
