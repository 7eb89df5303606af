# /// script
# dependencies = [
#   "mirascope[openai,anthropic,google,ops]",
# ]
# ///
"""Mirascope"""

from collections.abc import Callable, Sequence

import kit
from kit import scenario
from mirascope import llm, ops

GPT = f"openai/{kit.GPT}"

ops.configure(tracer_provider=kit.tracer_provider())
ops.instrument_llm()


def run(model: str, prompt: str = kit.PLAN, tools: Sequence[Callable[[str], str]] = kit.TOOLS) -> str:
    with kit.request():
        reply = llm.Model(model).call(prompt, tools=[llm.tool(tool) for tool in tools])
        while reply.tool_calls:
            reply = reply.resume(reply.execute_tools())
        return reply.text()


@scenario(tool_calls=0)
def tools() -> None:
    run(GPT)


@scenario(tool_calls=0)
def subagent() -> None:
    def research(city: str) -> str:
        """Asks the researcher."""
        return run(GPT, city, [kit.weather])

    run(GPT, kit.ASK, [research])


@scenario()
def stream() -> None:
    llm.Model(GPT).stream(kit.ASK).finish()


@scenario(recoverable=False)
async def cancelled() -> None:
    await kit.cancel((await llm.Model(GPT).stream_async(kit.ASK)).text_stream())


@scenario(tool_calls=0)
def claude_cache() -> None:
    run(f"anthropic/{kit.CLAUDE}")


@scenario(tool_calls=0)
def gemini_thoughts() -> None:
    run(f"google/{kit.GEMINI}")
