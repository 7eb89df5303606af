# One Collector that counts tokens, with a health check and a limit on its memory. The image runs this.
extensions:
  health_check:
    endpoint: ${env:LISTEN_HOST:-localhost}:${env:HEALTH_PORT:-13133}

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:LISTEN_HOST:-localhost}:${env:GRPC_PORT:-4317}
      http:
        endpoint: ${env:LISTEN_HOST:-localhost}:${env:HTTP_PORT:-4318}

processors:
  # Near the container's limit, batches are refused and their senders retry. A crash would lose the calls that wait.
  memory_limiter: {check_interval: 1s, limit_percentage: 80, spike_limit_percentage: 20}

connectors:
  genai_usage:
    group_by: [service.name, tenant.id]

exporters:
  prometheus:
    endpoint: ${env:LISTEN_HOST:-localhost}:${env:METRICS_PORT:-8889}

service:
  extensions: [health_check]
  pipelines:
    traces: {receivers: [otlp], processors: [memory_limiter], exporters: [genai_usage]}
    metrics: {receivers: [genai_usage], exporters: [prometheus]}
  telemetry:
    metrics:
      readers:
        - pull: {exporter: {prometheus: {host: "${env:LISTEN_HOST:-localhost}", port: "${env:TELEMETRY_PORT:-8888}"}}}
