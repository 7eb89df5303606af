//go:generate ../../scripts/mdatagen metadata.yaml

// Package genaiusageconnector is an OpenTelemetry Collector connector that turns
// GenAI traces into counters and into a ledger of calls, in which each token is counted once.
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
	return connector.NewFactory(metadata.Type, defaultConfig,
		connector.WithTracesToMetrics(toMetrics, metadata.TracesToMetricsStability), connector.WithTracesToLogs(toLogs, metadata.TracesToLogsStability))
}

func toMetrics(_ context.Context, set connector.Settings, cfg component.Config, next consumer.Metrics) (connector.Traces, error) {
	config, err := configOf(cfg)
	if err != nil {
		return nil, err
	}
	return newConnector(config, set.TelemetrySettings, next)
}

func toLogs(_ context.Context, set connector.Settings, cfg component.Config, next consumer.Logs) (connector.Traces, error) {
	config, err := configOf(cfg)
	if err != nil {
		return nil, err
	}
	return newCallConnector(config, set.TelemetrySettings, next)
}

func configOf(cfg component.Config) (*Config, error) {
	config, ok := cfg.(*Config)
	if !ok {
		return nil, fmt.Errorf("genai_usage: got a configuration of type %T", cfg)
	}
	return config, nil
}
