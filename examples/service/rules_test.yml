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
      - {series: 'genaiusage_evictions_total{genaiusage_reason="max_spans"}', values: 0+1x60}
      - {series: 'genaiusage_usage_input_tokens_total{otel_metric_overflow="true"}', values: 0+1x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="CallsLackUsage"}', value: 1}
          - {labels: '{alertname="TracesAreEvicted"}', value: 1}
          - {labels: '{alertname="TooManySeries"}', value: 1}
