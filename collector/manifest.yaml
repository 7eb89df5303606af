# A Collector Builder manifest. Paths are relative to output_path.
dist:
  name: otelcol-genai
  description: A Collector with the genai_usage processor and connector
  output_path: _build

receivers:
  - gomod: go.opentelemetry.io/collector/receiver/otlpreceiver v0.166.0

extensions:
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/healthcheckextension v0.166.0

processors:
  - gomod: go.opentelemetry.io/collector/processor/memorylimiterprocessor v0.166.0
  - gomod: github.com/genaiusage/genaiusage/collector v0.0.0
    name: genaiusageprocessor

connectors:
  - gomod: github.com/genaiusage/genaiusage/collector v0.0.0
    import: github.com/genaiusage/genaiusage/collector/genaiusageconnector
    name: genaiusageconnector

exporters:
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/exporter/prometheusexporter v0.166.0
  - gomod: go.opentelemetry.io/collector/exporter/otlpexporter v0.166.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/exporter/fileexporter v0.166.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/exporter/loadbalancingexporter v0.166.0

providers:
  - gomod: go.opentelemetry.io/collector/confmap/provider/envprovider v1.72.0
  - gomod: go.opentelemetry.io/collector/confmap/provider/fileprovider v1.72.0
  - gomod: go.opentelemetry.io/collector/confmap/provider/yamlprovider v1.72.0

replaces:
  - github.com/genaiusage/genaiusage/collector => ..
  - github.com/genaiusage/genaiusage => ../..
