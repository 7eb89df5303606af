# The balancers send all spans of a trace to one worker. Applications export to genai-collector:4317 or 4318.
fullnameOverride: genai-collector
mode: deployment
replicaCount: 2

alternateConfig:
  exporters:
    load_balancing:
      routing_key: traceID
      # This outer queue would accept a batch, and then drop it if its worker's queue is full. It would also change the order of batches.
      sending_queue: {enabled: false}
      # With a resolver that follows the pods, each restart would split the traces in flight between workers.
      resolver:
        static:
          hostnames: ["genai-worker-0.genai-worker:4317", "genai-worker-1.genai-worker:4317"]
      protocol:
        otlp:
          tls: {insecure: true}
          # One consumer keeps the order of spans, and a worker's spans wait for it however long it is away.
          sending_queue: {num_consumers: 1, queue_size: 10000}
          retry_on_failure: {initial_interval: 1s, max_elapsed_time: 0}
  service:
    pipelines:
      traces: {exporters: [load_balancing]}
