# /// script
# dependencies = [
#   "langfuse",
#   "langchain",
#   "langchain-openai",
#   "langchain-anthropic",
#   "langchain-google-genai",
# ]
# ///
"""Langfuse"""

import graphs
import kit
import loops
from kit import scenario
from langfuse import Langfuse, observe
from langfuse.langchain import CallbackHandler
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

Langfuse(public_key="unused", secret_key="unused", base_url=kit.MOCK, span_exporter=OTLPSpanExporter())


def create():
    from langfuse.openai import OpenAI  # importing it instruments the SDK

    return OpenAI().chat.completions.create


@scenario()
def tools():
    observed = {name: observe(tool, as_type="tool") for name, tool in loops.BY_NAME.items()}
    observe(lambda: loops.openai_chat(create(), tools=observed), name="planner", as_type="agent")()


@scenario()
def stream():
    kit.drain(loops.openai_stream(create()))


@scenario(recoverable=False)
def cancelled():
    kit.hang_up(loops.openai_stream(create()))


@scenario()
def subagent():
    graphs.run(graphs.gpt(), kit.ASK, [graphs.research], config={"callbacks": [CallbackHandler()]})


@scenario()
def claude_cache():
    graphs.run(graphs.claude(), config={"callbacks": [CallbackHandler()]})


@scenario()
def gemini_thoughts():
    graphs.run(graphs.gemini(), config={"callbacks": [CallbackHandler()]})


@scenario()
def doubled():
    create()
    graphs.run(graphs.gpt(), config={"callbacks": [CallbackHandler()]})


@scenario(setting="ANTHROPIC_OPEN_TELEMETRY=false")
def fixed():
    claude_cache()
