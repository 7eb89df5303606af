genai_usage:
genai_usage/all:
  mode: repair
  strict: true
  ignore:
    - rule: missing_call_id
      scopes: [genkit-tracer]
  keys:
    input: [acme.in]
    output: [acme.out]
    cache_exclusive_scopes: [acme]
  max_spans: 1000
  idle_timeout: 1m
genai_usage/mode:
  mode: fix
genai_usage/max_spans:
  max_spans: 0
genai_usage/idle_timeout:
  idle_timeout: 600
genai_usage/ignore:
  ignore:
    - rule: nested
genai_usage/keys:
  keys:
    input: [acme.tokens]
    output: [acme.tokens]
