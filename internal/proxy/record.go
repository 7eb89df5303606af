package proxy

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/genaiusage/genaiusage/internal/receiptspan"
	"github.com/genaiusage/genaiusage/internal/receiver"
)

// newRecorder returns a provider that hands every span to the sink, whole. It sets
// all that the SDK would take from the environment, which is meant for the program.
func newRecorder(sink receiver.Sink) *sdktrace.TracerProvider {
	const unlimited = -1
	return sdktrace.NewTracerProvider(
		sdktrace.WithResource(resource.NewSchemaless(attribute.String("service.name", receiptspan.ProxyService))),
		sdktrace.WithSampler(sdktrace.AlwaysSample()),
		sdktrace.WithRawSpanLimits(sdktrace.SpanLimits{AttributeCountLimit: unlimited, AttributeValueLengthLimit: unlimited}),
		sdktrace.WithBatcher(otlptrace.NewUnstarted(sinkClient{sink}),
			sdktrace.WithBlocking(), sdktrace.WithBatchTimeout(time.Second), sdktrace.WithExportTimeout(0),
			sdktrace.WithMaxQueueSize(sdktrace.DefaultMaxQueueSize), sdktrace.WithMaxExportBatchSize(sdktrace.DefaultMaxExportBatchSize)),
	)
}

// sinkClient gives a sink the requests that an OTLP exporter would send.
type sinkClient struct{ sink receiver.Sink }

func (sinkClient) Start(context.Context) error { return nil }
func (sinkClient) Stop(context.Context) error  { return nil }

// UploadTraces tells the sink of a failure, since the SDK would only log it.
func (c sinkClient) UploadTraces(_ context.Context, spans []*tracepb.ResourceSpans) error {
	if err := c.export(spans); err != nil {
		c.sink.Lost(err)
	}
	return nil
}

func (c sinkClient) export(spans []*tracepb.ResourceSpans) error {
	request, err := proto.Marshal(&tracepb.TracesData{ResourceSpans: spans})
	if err != nil {
		return err
	}
	_, err = c.sink.Export(request)
	return err
}
