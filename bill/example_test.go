package bill_test

import (
	"fmt"
	"log"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/bill"
)

func Example() {
	invoice, err := bill.Read(strings.NewReader(`date,model,input_tokens,output_tokens
2026-11-03,gpt-4o-2024-08-06,1200,80
2026-11-03,o3,5000,900
`))
	if err != nil {
		log.Fatal(err)
	}
	report := genaiusage.Analyze([]genaiusage.Span{{
		Name:  "chat gpt-4o",
		Start: time.Date(2026, 11, 3, 9, 30, 0, 0, time.UTC),
		Attributes: []attribute.KeyValue{
			attribute.String("gen_ai.operation.name", "chat"),
			attribute.String("gen_ai.request.model", "gpt-4o"),
			attribute.Int("gen_ai.usage.input_tokens", 1200),
			attribute.Int("gen_ai.usage.output_tokens", 80),
		},
	}})

	result, err := bill.Reconcile(invoice, report)
	if err != nil {
		log.Fatal(err)
	}
	for _, line := range result.Lines {
		fmt.Println(line.Start.Format(time.DateOnly), line.Model, line.Verdict)
	}
	// Output:
	// 2026-11-03 gpt-4o-2024-08-06 matches
	// 2026-11-03 o3 never_traced
}
