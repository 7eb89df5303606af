# The first of two tiers: it sends all spans of a trace to one worker. Each
# worker runs single.yaml on ports of its own.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: localhost:${env:GRPC_PORT:-4317}
      http:
        endpoint: localhost:${env:HTTP_PORT:-4318}

exporters:
  load_balancing:
    routing_key: traceID
    # This outer queue would accept a batch, and then drop it if its worker's queue is full. It would also change the order of batches.
    sending_queue:
      enabled: false
    protocol:
      otlp:
        tls:
          insecure: true
        sending_queue:
          # Several consumers would let a parent overtake its children.
          num_consumers: 1
          queue_size: 10000
        retry_on_failure:
          initial_interval: 1s
          # A worker's spans wait for it, however long it is away.
          max_elapsed_time: 0
    resolver:
      static:
        hostnames:
          - localhost:${env:WORKER_1_PORT:-14317}
          - localhost:${env:WORKER_2_PORT:-24317}

service:
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [load_balancing]
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus:
                host: localhost
                port: ${env:METRICS_PORT:-8888}
