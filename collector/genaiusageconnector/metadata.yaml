type: genai_usage
display_name: GenAI Usage Connector

status:
  class: connector
  stability:
    alpha: [traces_to_metrics, traces_to_logs]
  warnings: [Statefulness]
