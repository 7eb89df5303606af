package genaiusageconnector

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/connector/connectortest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/month"
)

func TestCallsThatAreRefusedComeAgainAsLogRecords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sink, up := new(consumertest.LogsSink), time.Now().Add(time.Minute)
		next := must(consumer.NewLogs(func(ctx context.Context, logs plog.Logs) error {
			if time.Now().Before(up) {
				return errors.New("the database is down")
			}
			return sink.ConsumeLogs(ctx, logs)
		}))
		f := NewFactory()
		h := harness{Traces: must(f.CreateTracesToLogs(t.Context(), connectortest.NewNopSettings(f.Type()), newConfig(), next))}
		must(0, h.Start(t.Context(), componenttest.NewNopHost()))
		spans := month.Spans(slices.Concat(month.Priced(1, 500, 3), month.Sample(month.Runs(2, 100), 1, 0.5, true)))
		h.send(spans, 100)
		time.Sleep(2 * time.Minute)
		h.stop()

		type line struct {
			Usage      genaiusage.Usage
			SampleRate float64
		}
		got, want := map[string]line{}, map[string]line{}
		for _, logs := range sink.AllLogs() {
			for _, record := range logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().All() {
				var c genaiusage.Call
				must(0, json.Unmarshal([]byte(record.Body().Str()), &c))
				got[c.ID] = line{got[c.ID].Usage.Plus(c.Usage), c.SampleRate}
			}
		}
		for _, c := range genaiusage.Analyze(spans).Calls {
			want[c.ID] = line{c.Usage, c.SampleRate}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}
