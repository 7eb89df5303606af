# /// script
# dependencies = [
#   "langsmith[otel]",
#   "langchain",
#   "langchain-openai",
#   "langchain-anthropic",
#   "langchain-google-genai",
# ]
# ///
"""LangGraph with LangSmith's export"""

import atexit
import os

import kit
from graph_scenarios import *
from langchain_core.tracers.langchain import wait_for_all_tracers

os.environ.update(LANGSMITH_TRACING="true", LANGSMITH_OTEL_ENABLED="true", LANGSMITH_OTEL_ONLY="true")
kit.tracer_provider()
atexit.register(wait_for_all_tracers)
