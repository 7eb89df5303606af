package sketch

import (
	"cmp"
	"strings"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// readReceipt reads the rest of a line that begins with "receipt". Besides the options of any span,
// it takes outcome, kind, transport and created. Without an arrow, another span is expected to stand for it.
func readReceipt(span genaiusage.Span, words []string) (_ genaiusage.Span, shown string) {
	options, billed := map[string]string{}, usageblock.Usage{}
	for _, word := range words {
		if name, value, ok := strings.Cut(word, "="); ok {
			options[name] = value
			continue
		}
		options["input"], options["output"], _ = strings.Cut(word, "/")
	}
	for i, name := range [figure.Counters]string{"input", "output", "cache", "write", "reasoning"} {
		if n, ok := countOf(options[name]).Value(); ok {
			billed.Tokens[i] = figure.Of(n)
		}
	}
	billed.Model = options["model"]
	r := receiptspan.Receipt{
		Request: receiptspan.Request{Transport: cmp.Or(options["transport"], "client"), Kind: cmp.Or(receiptspan.Kind(options["kind"]), receiptspan.Generation)},
		Outcome: cmp.Or(receiptspan.Outcome(options["outcome"]), receiptspan.Answered), ResponseID: options["id"], Billed: []usageblock.Usage{billed},
	}
	if created := options["created"]; created != "" {
		r.Created = at(created)
	}
	for _, name := range [...]string{"service", "lost"} {
		if value := options[name]; value != "" {
			setOption(&span, name, value)
		}
	}
	span.Name, span.Scope = receiptspan.Name, receiptspan.Scope
	span.Attributes = receiptspan.AppendResponse(receiptspan.AppendRequest(nil, &r.Request), &r)
	return span, "0/0"
}
