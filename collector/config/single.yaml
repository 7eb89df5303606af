# One Collector that checks spans and writes them to a file. It is also a worker
# behind balancer.yaml.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: localhost:${env:GRPC_PORT:-4317}
      http:
        endpoint: localhost:${env:HTTP_PORT:-4318}

processors:
  genai_usage:
    mode: ${env:MODE:-annotate}

exporters:
  file:
    path: ${env:OUTPUT:-traces.jsonl}
    append: true

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [genai_usage]
      exporters: [file]
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus:
                host: localhost
                port: ${env:METRICS_PORT:-8888}
