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
from kit import scenario
from traceloop.sdk import Traceloop

Traceloop.init(app_name="lab", api_endpoint=os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"], telemetry_enabled=False)


@scenario()
def tools():
    graphs.run(graphs.gpt())


@scenario()
def subagent():
    graphs.run(graphs.gpt(), kit.ASK, [graphs.research])


@scenario()
async def stream():
    await kit.drain_async(graphs.stream(graphs.gpt()))


@scenario(recoverable=False)
async def cancelled():
    await kit.cancel(graphs.stream(graphs.claude(), []))


@scenario()
def claude_cache():
    graphs.run(graphs.claude())


@scenario()
def gemini_thoughts():
    graphs.run(graphs.gemini())


@scenario()
def retry():
    graphs.run(graphs.gpt(), kit.BUSY, [kit.weather])


@scenario(setting="ANTHROPIC_OPEN_TELEMETRY=false")
def fixed():
    claude_cache()
