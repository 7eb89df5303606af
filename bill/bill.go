// Package bill reads providers' usage exports, and sets them against the calls in traces, line by line.
//
// [ReadFiles] reads the exports, and [Reconcile] gives each period and model a verdict.
// docs/bills.md lists the formats and the verdicts.
package bill

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/sheet"
)

// Bill is what providers billed.
type Bill struct {
	// Lines are in order of time. The periods of one provider are the same, or do not overlap.
	Lines []Line
	// Incomplete is whether the last page of an export says that there is more.
	Incomplete bool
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
}

func (l *Line) size() int64 { return number(l.Usage.Input) + number(l.Usage.Output) }

func number(c genaiusage.Count) int64 {
	n, _ := c.Value()
	return n
}

const openAI, anthropic = "openai", "anthropic"

// Read reads an export, and knows its format by its content: OpenAI's usage API or CSV, either of Anthropic's
// usage APIs or its Console's CSV, or CSV with the columns date, model, input_tokens and output_tokens.
// Several pages of an API may follow each other, or stand in an array. The export may have 64 MiB.
func Read(in io.Reader) (Bill, error) {
	if in == nil {
		return Bill{}, errors.New("bill: there is nothing to read")
	}
	pages, err := readPages(in)
	if err != nil {
		return Bill{}, fmt.Errorf("bill: %w", err)
	}
	return join(pages)
}

// ReadFiles is [Read] of several exports, or of the pages of one. If two are of the same account
// and overlap, what they share is billed once. Those of different accounts are added up.
func ReadFiles(paths ...string) (Bill, error) {
	var pages []page
	for _, path := range paths {
		f, err := os.Open(path)
		if err != nil {
			return Bill{}, fmt.Errorf("bill: %w", err)
		}
		more, err := readPages(f)
		if err = errors.Join(err, f.Close()); err != nil {
			return Bill{}, fmt.Errorf("bill: %s: %w", path, err)
		}
		pages = append(pages, more...)
	}
	return join(pages)
}

func readPages(in io.Reader) ([]page, error) {
	text, err := sheet.ReadText(in)
	switch {
	case err != nil:
		return nil, err
	case sheet.IsJSON(text):
		return parseJSON(text)
	}
	p, err := parseCSV(text)
	return []page{p}, err
}
