//go:generate ../scripts/mdatagen metadata.yaml
//go:generate perl -pi -e "s/^package collector/package genaiusageprocessor/" generated_component_test.go generated_package_test.go

// Package genaiusageprocessor is an OpenTelemetry Collector processor that
// finds, and on request repairs, token usage that a flat sum gets wrong.
package genaiusageprocessor

import (
	"context"
	"fmt"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/processorhelper"

	"github.com/genaiusage/genaiusage/collector/internal/metadata"
)

// NewFactory returns the factory of the genai_usage processor.
func NewFactory() processor.Factory {
	return processor.NewFactory(metadata.Type, defaultConfig, processor.WithTraces(createTraces, metadata.TracesStability))
}

func createTraces(ctx context.Context, set processor.Settings, cfg component.Config, next consumer.Traces) (processor.Traces, error) {
	config, ok := cfg.(*Config)
	if !ok {
		return nil, fmt.Errorf("genai_usage: got a configuration of type %T", cfg)
	}
	p := newProcessor(config, set.Logger)
	var err error
	if p.telemetry, err = newTelemetry(set, p.feeder.Tracker); err != nil {
		return nil, fmt.Errorf("genai_usage: creating metrics: %w", err)
	}
	traces, err := processorhelper.NewTraces(ctx, set, cfg, accepting{next}, p.process,
		processorhelper.WithCapabilities(consumer.Capabilities{MutatesData: true}),
		processorhelper.WithShutdown(p.shutdown))
	if err != nil {
		return nil, err
	}
	return delivering{traces}, nil
}
