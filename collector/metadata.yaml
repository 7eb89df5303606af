type: genai_usage
display_name: GenAI Usage Processor

status:
  class: processor
  stability:
    alpha: [traces]
  warnings: [Statefulness]
