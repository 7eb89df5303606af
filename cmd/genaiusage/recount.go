package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/english"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
	"github.com/genaiusage/genaiusage/tracefile"
)

// maxHeld bounds the spans that are held in case receipts come.
const maxHeld = 100_000

var errTooManyToHold = errors.New("more than " + english.Number(maxHeld) + " of them came from a stream; save them, and audit the file")

// recounter counts the spans again without their receipts, as they will be counted in production.
// Most audits have no receipts, so it holds only the spans that it could not read a second time.
type recounter struct {
	reading []tracefile.Option
	files   []readFile
	held    []genaiusage.Span
	// hasOverflowed holds once held has been given up.
	hasOverflowed bool
}

// readFile is a regular file, and how many spans it gave. It may have grown since.
type readFile struct {
	path  string
	spans int
}

func (r *recounter) hold(span *genaiusage.Span) {
	switch {
	case r.hasOverflowed || isPlainReceipt(span):
	case len(r.held) == maxHeld:
		r.held, r.hasOverflowed = nil, true
	default:
		r.held = append(r.held, *span)
	}
}

// count is like [genaiusage.Analyzer.Summary].
func (r *recounter) count(opts []genaiusage.Option, visit func(genaiusage.Details)) (genaiusage.Report, error) {
	if r.hasOverflowed {
		return genaiusage.Report{}, errTooManyToHold
	}
	analyzer := genaiusage.NewAnalyzer(opts...)
	for _, span := range r.held {
		addAlone(analyzer, span)
	}
	for _, file := range r.files {
		if err := r.readAgain(analyzer, file); err != nil {
			return genaiusage.Report{}, err
		}
	}
	return analyzer.Summary(visit), nil
}

func (r *recounter) readAgain(analyzer *genaiusage.Analyzer, file readFile) error {
	f, err := os.Open(file.path)
	if err != nil {
		return err
	}
	left := file.spans
	for span, err := range tracefile.Read(file.path, f, r.reading...) {
		if left == 0 {
			break
		}
		if err == nil { // the first reading has noted the others
			addAlone(analyzer, span)
			left--
		}
	}
	if left > 0 {
		err = fmt.Errorf("%s has lost spans since it was first read", file.path)
	}
	return errors.Join(err, f.Close())
}

// addAlone keeps a span of the conventions that is a receipt too, as those of [receipt.WithGenAISpans] are.
func addAlone(analyzer *genaiusage.Analyzer, span genaiusage.Span) {
	if isPlainReceipt(&span) {
		return
	}
	if receiptspan.Is(span.Attributes) {
		span.Attributes = slices.DeleteFunc(slices.Clone(span.Attributes), func(kv attribute.KeyValue) bool {
			return strings.HasPrefix(string(kv.Key), receiptspan.Prefix)
		})
	}
	analyzer.Add(span)
}

func isPlainReceipt(span *genaiusage.Span) bool { return span.Name == receiptspan.Name }
