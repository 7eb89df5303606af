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

      - alert: SpendIsOverTheLimit
        # Set your own limit, in US dollars.
        expr: sum(increase(genaiusage_cost_total[1d])) > 500
        annotations:
          summary: Model calls have cost ${{ $value | printf "%.0f" }} in the last day.

      - alert: SpendHasJumped
        # The busiest hour of the day before is the measure, so that a morning is no jump. A new service has none.
        expr: >-
          sum by (service_name) (increase(genaiusage_cost_total[1h])) > 10
          unless
          sum by (service_name) (increase(genaiusage_cost_total[1h]))
          <= 2 * max_over_time(sum by (service_name) (increase(genaiusage_cost_total[1h]))[1d:15m] offset 2h)
        for: 5m
        annotations:
          summary: '{{ $labels.service_name }} has spent ${{ $value | printf "%.0f" }} in an hour, which is over twice its busiest hour of the day before.'

      - alert: CacheHitsFell
        # A model that has read no cache since a restart has no series for it, so its input stands in as a zero.
        expr: >-
          (
            sum by (gen_ai_request_model) (increase(genaiusage_usage_cache_read_input_tokens_total[1h]))
            or 0 * sum by (gen_ai_request_model) (increase(genaiusage_usage_input_tokens_total[1h]))
          )
          / (sum by (gen_ai_request_model) (increase(genaiusage_usage_input_tokens_total[1h])) > 100000)
          < 0.5 * (
            sum by (gen_ai_request_model) (increase(genaiusage_usage_cache_read_input_tokens_total[1d] offset 2h))
            / sum by (gen_ai_request_model) (increase(genaiusage_usage_input_tokens_total[1d] offset 2h)) > 0.2
          )
        for: 15m
        annotations:
          summary: >-
            {{ $value | humanizePercentage }} of the input of {{ $labels.gen_ai_request_model }} came from the cache in the last hour,
            which is under half its share of the day before.

      - alert: CallsLackAPrice
        expr: sum(rate(genaiusage_unpriced_calls_total[15m])) / sum(rate(genaiusage_calls_total[15m])) > 0.05
        for: 15m
        annotations:
          summary: More than 5% of model calls have no price, so the alerts on spend do not see them.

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
