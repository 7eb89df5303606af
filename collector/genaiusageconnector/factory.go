//go:generate ../../scripts/mdatagen metadata.yaml

// Package genaiusageconnector is an OpenTelemetry Collector connector that turns
// GenAI traces into counters, in which each token is counted once.
package genaiusageconnector

import (
	"context"
	"fmt"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/connector"
	"go.opentelemetry.io/collector/consumer"

	"github.com/genaiusage/genaiusage/collector/genaiusageconnector/internal/metadata"
)

// NewFactory returns the factory of the genai_usage connector.
func NewFactory() connector.Factory {
	return connector.NewFactory(metadata.Type, defaultConfig, connector.WithTracesToMetrics(create, metadata.TracesToMetricsStability))
}

func create(_ context.Context, set connector.Settings, cfg component.Config, next consumer.Metrics) (connector.Traces, error) {
	config, ok := cfg.(*Config)
	if !ok {
		return nil, fmt.Errorf("genai_usage: got a configuration of type %T", cfg)
	}
	return newConnector(config, set.TelemetrySettings, next)
}
