# What both tiers give the chart opentelemetry-collector. Install it with values-worker.yaml, and again with values-balancer.yaml.
image:
  repository: otelcol-genai # where you have pushed it
  tag: latest
command:
  name: otelcol-genai

# The memory limiter takes its percentages from this limit.
resources:
  requests: {cpu: 250m, memory: 1Gi}
  limits: {memory: 1Gi}

securityContext:
  runAsNonRoot: true
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}

ports:
  metrics: {enabled: true}
  jaeger-compact: {enabled: false}
  jaeger-thrift: {enabled: false}
  jaeger-grpc: {enabled: false}
  zipkin: {enabled: false}

# Unlike config, this is not merged with the chart's own pipelines, whose components the image lacks.
alternateConfig:
  extensions:
    health_check:
      endpoint: ${env:MY_POD_IP}:13133
  receivers:
    otlp:
      protocols:
        grpc:
          endpoint: ${env:MY_POD_IP}:4317
        http:
          endpoint: ${env:MY_POD_IP}:4318
  processors:
    memory_limiter: {check_interval: 1s, limit_percentage: 80, spike_limit_percentage: 20}
  service:
    extensions: [health_check]
    pipelines:
      traces: {receivers: [otlp], processors: [memory_limiter]}
    telemetry:
      metrics:
        readers:
          - pull: {exporter: {prometheus: {host: "${env:MY_POD_IP}", port: 8888}}}
