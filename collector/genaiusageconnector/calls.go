package genaiusageconnector

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/collector/internal/feed"
	"github.com/genaiusage/genaiusage/internal/hook"
	"github.com/genaiusage/genaiusage/internal/match"
	"github.com/genaiusage/genaiusage/internal/meter"
	"github.com/genaiusage/genaiusage/internal/sampling"
	"github.com/genaiusage/genaiusage/ledger"
)

// callConnector sends each call as a log record, whose body is a line of a ledger.
type callConnector struct {
	component.TelemetrySettings
	next    consumer.Logs
	groupBy []string
	callOf  func(*match.Call, []string) genaiusage.Call

	feeder *feed.Feeder
	// book is nil until Start. It gathers the lines, and sends them again if they are refused.
	book *ledger.Writer
}

func newCallConnector(config *Config, telemetry component.TelemetrySettings, next consumer.Logs) (c *callConnector, err error) {
	c = &callConnector{TelemetrySettings: telemetry, next: next, groupBy: config.GroupBy}
	c.callOf, _ = hook.CallOf.(func(*match.Call, []string) genaiusage.Call) // the root package has set it
	opts, err := config.counting(c)
	opts.Table, opts.WantsInfo = opts.Table.WithResponseIDs(), false
	c.feeder = feed.New(opts, config.GroupBy, c.Logger)
	return c, err
}

func (*callConnector) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (c *callConnector) Start(context.Context, component.Host) error {
	c.book = ledger.NewWriter(logWriter{c}, ledger.WithErrorHandler(func(err error) { c.Logger.Warn(err.Error()) }))
	return nil
}

// ConsumeTraces never fails, since a sender would then send the batch again to every pipeline.
func (c *callConnector) ConsumeTraces(_ context.Context, batch ptrace.Traces) error {
	c.feeder.Feed(batch, nil, func(*feed.Checked) {})
	return nil
}

// Count takes the calls that have settled.
func (c *callConnector) Count(calls []match.Call) {
	for i := range calls {
		call := c.callOf(&calls[i], c.groupBy)
		call.SampleRate = sampling.RateOf(calls[i].Labels.Threshold) // the other traces never reached a Collector
		c.book.Add(call)
	}
}

// Evict does nothing, since the calls of an evicted trace show their own doubt.
func (*callConnector) Evict(bool, int64) {}

// Shutdown counts every span that has come, and sends the last calls.
func (c *callConnector) Shutdown(ctx context.Context) error {
	if c.book == nil {
		return nil
	}
	return errors.Join(c.feeder.Close(ctx), c.book.Shutdown(ctx))
}

// logWriter takes whole lines.
type logWriter struct{ *callConnector }

// maxRecords keeps a batch well below the 4 MiB that a receiver of gRPC takes.
const maxRecords = 1000

func (w logWriter) Write(lines []byte) (n int, err error) {
	for n < len(lines) {
		logs, size := w.logsOf(lines[n:])
		calls := logs.LogRecordCount() // the next consumer may change them
		err := w.next.ConsumeLogs(context.Background(), logs)
		if consumererror.IsPermanent(err) {
			w.Logger.Error("Calls were refused for good, and are missing from the ledger", zap.Int("calls", calls), zap.Error(err))
		} else if err != nil {
			return n, err
		}
		n += size
	}
	return n, nil
}

// logsOf returns the records of the first lines, and the size of those lines.
func (w logWriter) logsOf(lines []byte) (logs plog.Logs, size int) {
	logs = plog.NewLogs()
	resource := logs.ResourceLogs().AppendEmpty()
	w.Resource.CopyTo(resource.Resource())
	scope := resource.ScopeLogs().AppendEmpty()
	scope.Scope().SetName(meter.Scope)
	now := pcommon.NewTimestampFromTime(time.Now())
	for line := range bytes.Lines(lines) {
		if scope.LogRecords().Len() == maxRecords {
			break
		}
		record := scope.LogRecords().AppendEmpty()
		record.SetEventName(ledger.EventName)
		record.SetTimestamp(pcommon.NewTimestampFromTime(gjson.GetBytes(line, "start").Time()))
		record.SetObservedTimestamp(now)
		record.Body().SetStr(string(bytes.TrimSpace(line)))
		size += len(line)
	}
	return logs, size
}
