package main

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
)

func TestAFileIsCountedAgainAsItWas(t *testing.T) {
	c := corpus.Load(t, "basic-nested-per-turn")
	path := filepath.Join(t.TempDir(), "traces.jsonl")
	again := recounter{files: []readFile{{path, len(c.Spans)}}}
	must(0, os.WriteFile(path, []byte(contents(t, c.Name)+contents(t, "basic-tool-retry")), 0o600))
	if r, err := again.count(nil, nil); err != nil || corpus.Bill(r.Total) != corpus.Bill(c.Billed) {
		t.Errorf("a file that has grown gives %v, %v", r.Total, err)
	}
	must(0, os.WriteFile(path, nil, 0o600))
	if r, err := again.count(nil, nil); err == nil {
		t.Errorf("a file that has been emptied gives %v", r.Total)
	}
}

func TestAStreamThatWasNotHeldGivesNoCount(t *testing.T) {
	var again recounter
	for range maxHeld + 2 {
		again.hold(&genaiusage.Span{})
	}
	if _, err := again.count(nil, nil); !errors.Is(err, errTooManyToHold) || again.held != nil {
		t.Errorf("got %v, with %d spans held", err, len(again.held))
	}
}

func TestASpanThatIsAlsoAReceiptCountsAloneAsASpan(t *testing.T) {
	usage := usageOf(100, 10, -1, -1)
	var again recounter
	again.hold(&genaiusage.Span{Name: "chat", Attributes: append(usage.Attributes(), attribute.String("gen_ai.operation.name", "chat"), receiptspan.VersionKey.Int(1))})
	r := must(again.count(nil, nil))
	if diff := cmp.Diff(&spansAlone{Total: usage}, spansAloneOf(&r)); diff != "" {
		t.Error(diff)
	}
}
