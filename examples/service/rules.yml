# Queries and alerts for Prometheus. "promtool test rules rules_test.yml" tests them.
groups:
  - name: genaiusage
    rules:
      - record: tenant:genaiusage_input_tokens:increase1h
        expr: sum by (tenant_id) (increase(genaiusage_usage_input_tokens_total[1h]))
      - record: model:genaiusage_output_tokens:increase1h
        expr: sum by (gen_ai_request_model) (increase(genaiusage_usage_output_tokens_total[1h]))
      - record: model:genaiusage_cache_hits:ratio1h
        expr: >-
          sum by (gen_ai_request_model) (increase(genaiusage_usage_cache_read_input_tokens_total[1h]))
          / sum by (gen_ai_request_model) (increase(genaiusage_usage_input_tokens_total[1h]))

      - alert: ReleaseMiscountsTokens
        expr: >-
          sum by (genaiusage_scope_name, genaiusage_scope_version, genaiusage_rule) (genaiusage_findings_total{genaiusage_severity="error"})
          unless
          sum by (genaiusage_scope_name, genaiusage_scope_version, genaiusage_rule) (genaiusage_findings_total{genaiusage_severity="error"} offset 1h)
        annotations:
          summary: >-
            {{ $labels.genaiusage_scope_name }} {{ $labels.genaiusage_scope_version }} has begun to raise
            {{ $labels.genaiusage_rule }}, so a sum of its spans is wrong.

      - alert: CallsLackUsage
        expr: sum(rate(genaiusage_unknown_calls_total[15m])) / sum(rate(genaiusage_calls_total[15m])) > 0.05
        for: 15m
        annotations:
          summary: More than 5% of model calls have no usage that can be trusted, so the counters are short.

      - alert: TracesAreEvicted
        expr: sum(increase(genaiusage_evictions_total{genaiusage_reason="max_spans"}[15m])) > 0
        annotations:
          summary: Open traces were forgotten for lack of room, so some tokens may be counted twice.

      - alert: TooManySeries
        expr: count(genaiusage_usage_input_tokens_total{otel_metric_overflow="true"}) > 0
        annotations:
          summary: Some tokens are in the overflow series, and so belong to no tenant.
