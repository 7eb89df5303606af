# /// script
# dependencies = [
#   "openinference-instrumentation-langchain",
#   "openinference-instrumentation-openai",
#   "langchain",
#   "langchain-openai",
#   "langchain-anthropic",
#   "langchain-google-genai",
# ]
# ///
"""LangGraph with OpenInference"""

import graphs
import kit
from kit import scenario
from openinference.instrumentation.langchain import LangChainInstrumentor
from openinference.instrumentation.openai import OpenAIInstrumentor

LangChainInstrumentor().instrument(tracer_provider=kit.tracer_provider())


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
def doubled():
    OpenAIInstrumentor().instrument()
    graphs.run(graphs.gpt())


@scenario(setting="ANTHROPIC_OPEN_TELEMETRY=false")
def fixed():
    claude_cache()
