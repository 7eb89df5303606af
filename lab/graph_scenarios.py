"""The scenarios that each instrumentation of LangGraph runs."""

import graphs
import kit
from kit import scenario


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
