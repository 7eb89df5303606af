rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: a healthy service has figures and no alert
    interval: 1m
    input_series:
      - {series: 'genaiusage_usage_input_tokens_total{tenant_id="ada", gen_ai_request_model="m"}', values: 0+100x120}
      - {series: 'genaiusage_usage_input_tokens_total{tenant_id="bo", gen_ai_request_model="m"}', values: 0+300x120}
      - {series: 'genaiusage_usage_cache_read_input_tokens_total{gen_ai_request_model="m"}', values: 0+100x120}
      - {series: 'genaiusage_usage_output_tokens_total{gen_ai_request_model="m"}', values: 0+10x120}
      - {series: genaiusage_calls_total, values: 0+100x120}
      - {series: genaiusage_unknown_calls_total, values: 0+1x120}
      - {series: 'genaiusage_evictions_total{genaiusage_reason="idle_timeout"}', values: 0+1x120}
    promql_expr_test:
      - expr: tenant:genaiusage_input_tokens:increase1h{tenant_id="ada"} + 0
        eval_time: 2h
        exp_samples: [{labels: '{tenant_id="ada"}', value: 6000}]
      - expr: model:genaiusage_output_tokens:increase1h + 0
        eval_time: 2h
        exp_samples: [{labels: '{gen_ai_request_model="m"}', value: 600}]
      - expr: model:genaiusage_cache_hits:ratio1h + 0
        eval_time: 2h
        exp_samples: [{labels: '{gen_ai_request_model="m"}', value: 0.25}]
      - {expr: ALERTS, eval_time: 2h, exp_samples: []}

  - name: an alert names the release that began to double
    interval: 1m
    input_series:
      - series: 'genaiusage_findings_total{genaiusage_severity="error", genaiusage_rule="nested_usage", genaiusage_scope_name="old", genaiusage_scope_version="1.0"}'
        values: 1+1x120
      - series: 'genaiusage_findings_total{genaiusage_severity="error", genaiusage_rule="nested_usage", genaiusage_scope_name="acme", genaiusage_scope_version="2.1"}'
        values: _x100 1+1x20
    alert_rule_test:
      - alertname: ReleaseMiscountsTokens
        eval_time: 2h
        exp_alerts:
          - exp_labels: {genaiusage_rule: nested_usage, genaiusage_scope_name: acme, genaiusage_scope_version: "2.1"}
            exp_annotations: {summary: "acme 2.1 has begun to raise nested_usage, so a sum of its spans is wrong."}

  - name: each loss has its alert
    interval: 1m
    input_series:
      - {series: genaiusage_calls_total, values: 0+100x60}
      - {series: genaiusage_unknown_calls_total, values: 0+10x60}
      - {series: genaiusage_unpriced_calls_total, values: 0+10x60}
      - {series: 'genaiusage_evictions_total{genaiusage_reason="max_spans"}', values: 0+1x60}
      - {series: 'genaiusage_usage_input_tokens_total{otel_metric_overflow="true"}', values: 0+1x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="CallsLackUsage"}', value: 1}
          - {labels: '{alertname="CallsLackAPrice"}', value: 1}
          - {labels: '{alertname="TracesAreEvicted"}', value: 1}
          - {labels: '{alertname="TooManySeries"}', value: 1}

  - name: spend is set against the day before
    interval: 10m
    input_series:
      - {series: 'genaiusage_cost_total{service_name="steady"}', values: 0+2x156}
      - {series: 'genaiusage_cost_total{service_name="wakes-each-morning"}', values: 0+0x12 3+3x5 18+0x130 21+3x6}
      - {series: 'genaiusage_cost_total{service_name="small"}', values: 0+0x150 1+1x5}
      - {series: 'genaiusage_cost_total{service_name="loops"}', values: 0+1x149 189+40x6}
      - {series: 'genaiusage_cost_total{service_name="new"}', values: _x150 0+5x6}
    alert_rule_test:
      - {alertname: SpendIsOverTheLimit, eval_time: 24h}
      - {alertname: SpendHasJumped, eval_time: 24h}
      - alertname: SpendIsOverTheLimit
        eval_time: 26h
        exp_alerts: [{exp_annotations: {summary: Model calls have cost $780 in the last day.}}]
      - alertname: SpendHasJumped
        eval_time: 26h
        exp_alerts:
          - exp_labels: {service_name: loops}
            exp_annotations: {summary: "loops has spent $240 in an hour, which is over twice its busiest hour of the day before."}
          - exp_labels: {service_name: new}
            exp_annotations: {summary: "new has spent $30 in an hour, which is over twice its busiest hour of the day before."}

  - name: a fall in cache needs a cache, and enough input to tell
    interval: 10m
    input_series:
      - {series: 'genaiusage_usage_input_tokens_total{gen_ai_request_model="steady"}', values: 0+100000x156}
      - {series: 'genaiusage_usage_cache_read_input_tokens_total{gen_ai_request_model="steady"}', values: 0+80000x156}
      - {series: 'genaiusage_usage_input_tokens_total{gen_ai_request_model="never-cached"}', values: 0+100000x156}
      - {series: 'genaiusage_usage_input_tokens_total{gen_ai_request_model="quiet"}', values: 0+100x156}
      - {series: 'genaiusage_usage_cache_read_input_tokens_total{gen_ai_request_model="quiet"}', values: 0+80x143 11440+0x12}
      - {series: 'genaiusage_usage_input_tokens_total{gen_ai_request_model="fell"}', values: 0+100000x156}
      - {series: 'genaiusage_usage_cache_read_input_tokens_total{gen_ai_request_model="fell"}', values: 0+80000x143 11450000+10000x12}
      - {series: 'genaiusage_usage_input_tokens_total{gen_ai_request_model="restarted"}', values: 0+100000x156}
      - {series: 'genaiusage_usage_cache_read_input_tokens_total{gen_ai_request_model="restarted"}', values: 0+80000x143 stale}
    alert_rule_test:
      - {alertname: CacheHitsFell, eval_time: 23h}
      - alertname: CacheHitsFell
        eval_time: 26h
        exp_alerts:
          - exp_labels: {gen_ai_request_model: fell}
            exp_annotations: {summary: "10% of the input of fell came from the cache in the last hour, which is under half its share of the day before."}
          - exp_labels: {gen_ai_request_model: restarted}
            exp_annotations: {summary: "0% of the input of restarted came from the cache in the last hour, which is under half its share of the day before."}
