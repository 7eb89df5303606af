package receipt

import (
	"cmp"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
)

func genAIName(a *api, model string) string { return strings.TrimSpace(a.operation + " " + model) }

func (x *exchange) appendGenAIRequest(list []attribute.KeyValue) []attribute.KeyValue {
	list = append(list, semconv.GenAIOperationNameKey.String(x.api.operation))
	// On a host that is not known, the conventions have an instrumentation name the API that it speaks.
	maker, _, _ := strings.Cut(x.api.name, ".")
	list = receiptspan.AppendText(list, semconv.GenAIProviderNameKey, cmp.Or(x.receipt.Provider, maker))
	list = receiptspan.AppendText(list, semconv.GenAIRequestModelKey, x.asked)
	return receiptspan.AppendText(list, semconv.ServerAddressKey, x.receipt.Host)
}

func (x *exchange) appendGenAIResponse(list []attribute.KeyValue) []attribute.KeyValue {
	r := &x.receipt
	if r.Status/100 == 2 {
		list = receiptspan.AppendText(list, semconv.GenAIResponseModelKey, r.Billed[0].Model)
	}
	list = receiptspan.AppendText(list, semconv.GenAIResponseIDKey, r.ResponseID)
	list = receiptspan.AppendText(list, semconv.ErrorTypeKey, errorType(r))
	var sum figure.Figure
	for i := range r.Billed {
		sum.Add(&r.Billed[i].Tokens)
	}
	return receiptspan.AppendCounts(list, dialect.Standard[:], sum[:])
}

func (x *exchange) finishGenAISpan() {
	if x.asked == "" {
		x.span.SetName(genAIName(x.api, dialect.BoundedName(x.receipt.Billed[0].Model)))
	}
	if errorType(&x.receipt) != "" {
		// The text of an error may quote a URL with its key, or the prompt.
		x.span.SetStatus(codes.Error, string(x.receipt.Outcome))
	}
}

// errorType is empty for a request that did not fail.
func errorType(r *receiptspan.Receipt) string {
	switch {
	case r.Outcome == receiptspan.Answered, r.Outcome == receiptspan.NoUsage, r.Outcome == receiptspan.Background:
		return ""
	case r.Status >= 300:
		return strconv.Itoa(r.Status)
	}
	return string(r.Outcome)
}
