# A worker that keeps a ledger of calls in a file. docs/ledger.md says how to sum it.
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
  file:
    path: ${env:OUTPUT:-calls.jsonl}
    # Without this, a restart empties the file.
    append: true

service:
  telemetry:
    metrics:
      level: none
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [genai_usage]
    logs:
      receivers: [genai_usage]
      exporters: [file]
