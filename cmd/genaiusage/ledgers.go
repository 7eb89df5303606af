package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/tariff"
	"github.com/genaiusage/genaiusage/ledger"
)

// This file takes ledgers as input.

// ledgers are the inputs that hold calls, and no spans.
type ledgers struct {
	paths []string
	bytes int64
	// temporary has the files that were made here, since a ledger is read more than once.
	temporary []string
}

func (l *ledgers) add(path string, size int64) {
	l.paths, l.bytes = append(l.paths, path), l.bytes+size
}

// spool returns a new file that write has filled.
func (l *ledgers) spool(write func(io.Writer) error) (path string, size int64, err error) {
	f, err := os.CreateTemp("", "genaiusage-ledger-")
	if err != nil {
		return "", 0, err
	}
	l.temporary = append(l.temporary, f.Name())
	err = write(f)
	size, _ = f.Seek(0, io.SeekCurrent) // it only sets the pace of the garbage collector
	return f.Name(), size, errors.Join(err, f.Close())
}

func (l *ledgers) addStream(in io.Reader) error {
	path, size, err := l.spool(func(w io.Writer) error {
		_, err := io.Copy(w, in)
		return err
	})
	l.add(path, size)
	return err
}

// checkApartFrom refuses to replace a ledger that was found in a folder. It would lose the calls that are not asked for, and keep any that are stale.
func (l *ledgers) checkApartFrom(out *output) error {
	if out == nil || !slices.ContainsFunc(l.paths, func(path string) bool { return out.isAt(placeOf(path)) }) {
		return nil
	}
	return fmt.Errorf("--ledger would overwrite %s, which is an input: write it outside the folders that are read", out.path)
}

func (l *ledgers) removeTemporary() {
	for _, path := range l.temporary {
		_ = os.Remove(path) // at worst it stays
	}
}

const lostBefore = "a ledger was written from input that could not all be read: "

// count passes each call of the spans and the ledgers to calls, once, and the rest of what the spans show to others.
func (l *loader) count(o *options, calls, others func(genaiusage.Details)) (genaiusage.Report, error) {
	if l.ledgers.paths == nil {
		return l.analyzer.Summary(func(d genaiusage.Details) {
			others(d)
			calls(d)
		}), nil
	}
	// The calls of the spans become one more ledger, so that a call which is in both counts once.
	var spans genaiusage.Report
	paths := l.ledgers.paths
	if l.spans > 0 {
		path, _, err := l.ledgers.spool(func(w io.Writer) error {
			book := newCallBook(w, o, l)
			spans = l.analyzer.Summary(func(d genaiusage.Details) {
				others(d)
				book.add(&d)
			})
			return book.finish()
		})
		if err != nil {
			return spans, err
		}
		paths = slices.Concat([]string{path}, paths)
	}
	sum := callSum{visit: calls, report: genaiusage.Report{Spans: spans.Spans, ToolExecutions: spans.ToolExecutions, Layers: spans.Layers, Turns: spans.Turns}}
	paceGCForLedgers(l.spans, l.ledgers.bytes)
	for call, err := range ledger.ReadFiles(paths...) {
		switch {
		case errors.Is(err, ledger.ErrSkipped):
			l.noteGap(err)
		case err != nil:
			return spans, err
		case call.Span.Scope == lossScope:
			if o.overlaps(call.Start, call.End) {
				l.noteGap(errors.New(lostBefore + call.Span.Name))
			}
		case o.isWanted(call.TraceID, call.Start):
			o.reprice(&call)
			sum.add(&call)
		}
	}
	return sum.finish(), nil
}

// paceGCForLedgers leaves room for what the reader keeps of each line, which has some 500 bytes.
func paceGCForLedgers(spans int, bytes int64) {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" && spans == 0 {
		debug.SetGCPercent(1000)
		debug.SetMemoryLimit(100<<20 + bytes/22)
	}
}

// keepsCosts reports whether a ledger's costs stand. They do by default, since its writer may have had the team's
// own rates. A baseline needs the same rates on both sides, and so does an invoice by model, whose tokens and list amounts are set against the calls.
func (o *options) keepsCosts() bool {
	return o.pricesFile == "" && o.baselines == nil && !o.hasCostsByModel
}

// reprice prices the calls of a writer that had no prices, or else all but those whose provider stated their cost.
func (o *options) reprice(c *genaiusage.Call) {
	isKept := c.PricedBy == genaiusage.PricedByProvider || o.keepsCosts() && c.Cost != genaiusage.Cost{}
	switch {
	case o.prices == nil:
		c.Cost, c.FlatCost, c.PricedBy = genaiusage.Cost{}, genaiusage.Cost{}, ""
	case isKept || size(c.Usage) == 0:
	default:
		prices := tariff.Tariff(func(charge tariff.Charge) (float64, bool) { return o.prices.Price(genaiusage.Charge(charge)) })
		charge := c.FullCharge()
		cost := prices.Price(tariff.Charge(charge))
		if cost.Priced == 0 && (c.PricedBy == genaiusage.PricedBySpan || o.pricesFile == "" && c.PricedBy != "") {
			return
		}
		c.Cost, c.PricedBy = costOf(cost), genaiusage.PriceSource(cellIf(cost.Priced > 0, string(genaiusage.PricedByRates)))
		if size(c.FlatSum) > 0 {
			charge.Input, charge.Output, charge.IsTotal = number(c.FlatSum.Input), number(c.FlatSum.Output), true
			c.FlatCost = costOf(prices.Price(tariff.Charge(charge)))
		}
	}
}

func costOf(c figure.Cost) genaiusage.Cost {
	return genaiusage.Cost{USD: c.Nanodollars.Dollars(), PricedCalls: c.Priced, UnpricedCalls: c.Unpriced}
}
