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

import graphs
import kit
from kit import scenario
from langchain_core.tracers.langchain import wait_for_all_tracers

os.environ.update(LANGSMITH_TRACING="true", LANGSMITH_OTEL_ENABLED="true", LANGSMITH_OTEL_ONLY="true")
kit.tracer_provider()
atexit.register(wait_for_all_tracers)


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


@scenario(setting="ANTHROPIC_OPEN_TELEMETRY=false")
def fixed():
    claude_cache()
