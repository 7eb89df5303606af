# /// script
# dependencies = [
#   "traceloop-sdk",
#   "langchain",
#   "langchain-openai",
#   "langchain-anthropic",
#   "langchain-google-genai",
# ]
# ///
"""LangGraph with OpenLLMetry"""

import os

import graphs
import kit
from graph_scenarios import *
from kit import scenario
from traceloop.sdk import Traceloop

Traceloop.init(app_name="lab", api_endpoint=os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"], telemetry_enabled=False)


@scenario()
def retry():
    graphs.run(graphs.gpt(), kit.BUSY, [kit.weather])
