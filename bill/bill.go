// Package bill reads providers' exports of usage and of costs, and sets them against the calls in traces, line by line.
//
// [ReadFiles] reads the exports, and [Reconcile] gives each period and model a verdict, and an invoice its parts.
// docs/bills.md lists the formats and the verdicts.
package bill

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/sheet"
	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// Bill is what providers billed.
type Bill struct {
	// Lines are in order of time. The periods of one provider are the same, or do not overlap.
	Lines []Line
	// Costs has the rows of the cost exports, in order of time.
	Costs []Cost
	// Incomplete is whether more may have been billed than Lines has: a page of an export
	// is missing, or it has a column of tokens that is not understood.
	Incomplete bool
	// Notes say in sentences why it is incomplete, and name each column of counts and each service that was left out. Their wording may change.
	Notes []string
}

// Line is the usage of one model in one period. One that has no usage says only that the bill covers its period.
type Line struct {
	// Start and End bound the period, which leaves out its end. If both are zero, the line covers all time.
	Start, End time.Time
	// Provider is "openai" or "anthropic". It is empty if the line is for any provider.
	Provider string
	// Model is empty if the line is for all models.
	Model string
	// Usage has the cache inside its input. A side that is absent is not checked.
	Usage genaiusage.Usage
	// LongCacheWrite is the part of the cache writes that was kept for an hour.
	LongCacheWrite int64
	// Batch is whether the line is for batch jobs, which seldom have spans.
	Batch bool
	// Details is nil unless the export says more of the usage, or of whose it is.
	Details *Details
}

// Details has the rows of an export that add up to a [Line].
type Details struct{ Rows []Row }

// Row is a row of an export.
type Row struct {
	// Owner has its workspace, project and key, as far as the export gives them.
	Owner string
	// Charge has its tokens, their kinds, the tier and the searches. It is no total if the export says that the prompts were long.
	Charge genaiusage.Charge
}

// rows returns those of l, or l itself as one.
func (l *Line) rows() []Row {
	if l.Details != nil {
		return l.Details.Rows
	}
	return []Row{{Charge: l.plainCharge()}}
}

// plainCharge takes all the tokens of l for text, at the lowest rates of the standard tier or of a batch.
func (l *Line) plainCharge() genaiusage.Charge {
	u := &l.Usage
	c := genaiusage.Charge{
		Provider: l.Provider, Model: l.Model, At: l.Start, IsTotal: true, LongCacheWrite: l.LongCacheWrite,
		Input: number(u.Input), Output: number(u.Output), CacheRead: number(u.CacheRead), CacheWrite: number(u.CacheWrite),
	}
	if l.Batch {
		c.Tier = usageblock.Batch
	}
	return c
}

func (l *Line) size() int64 { return number(l.Usage.Input) + number(l.Usage.Output) }

func hasTokens(lines []Line) bool {
	return slices.ContainsFunc(lines, func(l Line) bool { return l.size() > 0 })
}

func number(c genaiusage.Count) int64 {
	n, _ := c.Value()
	return n
}

const openAI, anthropic = "openai", "anthropic"

// Read reads an export, and knows its format by its content: OpenAI's usage API or CSV, either of Anthropic's
// usage APIs or its Console's CSV, or CSV with the columns date, model, input_tokens and output_tokens.
// It also reads the costs of those providers, a cloud's FOCUS export, and CSV with the columns date, usd and perhaps model.
// Several pages of an API may follow each other, or stand in an array. The export may have 64 MiB.
func Read(in io.Reader) (Bill, error) {
	if in == nil {
		return Bill{}, errors.New("bill: there is nothing to read")
	}
	pages, err := readPages(in, source{})
	if err != nil {
		return Bill{}, fmt.Errorf("bill: %w", err)
	}
	return join(pages)
}

// ErrOverlap is the error of exports that bill one model in one period, and may be of one account or of two.
// [ReadAccounts] settles that.
var ErrOverlap = errors.New("the exports overlap, and may be of one account or of two")

// ReadFiles is [Read] of several exports, or of the pages of one. Lines that name different accounts, projects or keys
// add up. Exports that are equal in all the periods that they share count once. Any other overlap is [ErrOverlap].
func ReadFiles(paths ...string) (Bill, error) { return ReadAccounts(map[string][]string{"": paths}) }

// ReadAccounts is [ReadFiles] for files whose accounts are known. It takes the paths of each account, under any name.
// Different accounts add up. Where two exports of one account have the same line, the larger one is kept, since it
// was exported later. The empty name is for files whose account is not known.
func ReadAccounts(paths map[string][]string) (Bill, error) {
	var pages []*page
	for _, account := range slices.Sorted(maps.Keys(paths)) {
		for _, path := range paths[account] {
			more, err := readFile(source{account, path})
			if err != nil {
				return Bill{}, fmt.Errorf("bill: %w", err)
			}
			pages = append(pages, more...)
		}
	}
	return join(pages)
}

func readFile(from source) ([]*page, error) {
	f, err := os.Open(from.path)
	if err != nil {
		return nil, err
	}
	pages, err := readPages(f, from)
	if err := errors.Join(err, f.Close()); err != nil {
		return nil, fmt.Errorf("%s: %w", from.path, err)
	}
	return pages, nil
}

func readPages(in io.Reader, from source) ([]*page, error) {
	text, err := sheet.ReadText(in)
	switch {
	case err != nil:
		return nil, err
	case sheet.IsJSON(text):
		return parseJSON(text, from)
	}
	return parseCSV(text, from)
}
