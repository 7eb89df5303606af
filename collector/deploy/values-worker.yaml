# The workers count. Each keeps its name across a restart, so no trace moves to another.
fullnameOverride: genai-worker
mode: statefulset
replicaCount: 2 # values-balancer.yaml lists each
service:
  clusterIP: None

ports:
  counters: {enabled: true, containerPort: 8889, servicePort: 8889, protocol: TCP}

# Prometheus must scrape every worker. With its operator, enable serviceMonitor.
podAnnotations:
  prometheus.io/scrape: "true"
  prometheus.io/port: "8889"
serviceMonitor:
  enabled: false
  metricsEndpoints: [{port: counters}, {port: metrics}]

alternateConfig:
  connectors:
    genai_usage:
      group_by: [service.name, tenant.id]
  exporters:
    prometheus:
      endpoint: ${env:MY_POD_IP}:8889
  service:
    pipelines:
      traces: {exporters: [genai_usage]}
      metrics: {receivers: [genai_usage], exporters: [prometheus]}
