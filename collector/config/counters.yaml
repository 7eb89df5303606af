# One Collector that counts tokens, and serves the counters to Prometheus. It is also a
# worker behind balancer.yaml.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: localhost:${env:GRPC_PORT:-4317}
      http:
        endpoint: localhost:${env:HTTP_PORT:-4318}

connectors:
  genai_usage:
    group_by: [service.name, tenant.id]

exporters:
  prometheus:
    endpoint: localhost:${env:METRICS_PORT:-8889}

service:
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [genai_usage]
    metrics:
      receivers: [genai_usage]
      exporters: [prometheus]
  telemetry:
    metrics:
      level: none
