# /// script
# dependencies = [
#   "llama-index-core",
#   "openinference-instrumentation-llama-index",
#   "llama-index-llms-openai",
#   "llama-index-llms-anthropic",
#   "llama-index-llms-google-genai",
#   "anthropic<1",  # its Anthropic class does not run on later ones
# ]
# ///
"""LlamaIndex with OpenInference"""

import kit
from kit import scenario
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.llms.anthropic import Anthropic
from llama_index.llms.google_genai import GoogleGenAI
from llama_index.llms.openai import OpenAI
from openinference.instrumentation.llama_index import LlamaIndexInstrumentor

LlamaIndexInstrumentor().instrument(tracer_provider=kit.tracer_provider())


async def run(llm, prompt=kit.PLAN, tools=kit.TOOLS, streaming=False):
    return str(await FunctionAgent(name="planner", llm=llm, tools=tools, streaming=streaming).run(prompt))


@scenario()
async def tools():
    await run(OpenAI(kit.GPT))


@scenario()
async def subagent():
    async def research(city: str) -> str:
        """Asks the researcher."""
        return await run(OpenAI(kit.GPT), city, [kit.weather])

    await run(OpenAI(kit.GPT), kit.ASK, [research])


@scenario(recoverable=False, receipts="unknown")
async def stream():
    await run(OpenAI(kit.GPT), streaming=True)


@scenario()
async def claude_cache():
    await run(Anthropic(kit.CLAUDE))


@scenario()
async def claude_stream():
    await run(Anthropic(kit.CLAUDE), streaming=True)


@scenario(recoverable=False)
async def gemini_thoughts():
    await run(GoogleGenAI(kit.GEMINI, max_tokens=1024, context_window=100_000))


@scenario(setting="stream_options={'include_usage':True}")
async def fixed():
    await run(OpenAI(kit.GPT, additional_kwargs={"stream_options": {"include_usage": True}}), streaming=True)
