type: genai_usage
display_name: GenAI Usage Connector

status:
  class: connector
  stability:
    alpha: [traces_to_metrics]
  warnings: [Statefulness]
