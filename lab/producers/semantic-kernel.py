# /// script
# dependencies = [
#   "semantic-kernel[anthropic,google]",
# ]
# ///
"""Semantic Kernel"""

import os
from collections.abc import Callable, Sequence

# The package reads this as it is imported.
os.environ["SEMANTICKERNEL_EXPERIMENTAL_GENAI_ENABLE_OTEL_DIAGNOSTICS"] = "true"

import kit
from kit import scenario
from semantic_kernel.agents import ChatCompletionAgent
from semantic_kernel.connectors.ai.anthropic import AnthropicChatCompletion
from semantic_kernel.connectors.ai.chat_completion_client_base import ChatCompletionClientBase
from semantic_kernel.connectors.ai.google.google_ai import GoogleAIChatCompletion
from semantic_kernel.connectors.ai.open_ai import OpenAIChatCompletion
from semantic_kernel.functions import KernelPlugin, kernel_function

kit.tracer_provider()


def agent(
    service: ChatCompletionClientBase, tools: Sequence[Callable[[str], object]] = kit.TOOLS, name: str = "planner"
) -> ChatCompletionAgent:
    plugins = [KernelPlugin(name="trips", functions=[kernel_function(tool) for tool in tools])] if tools else []
    return ChatCompletionAgent(service=service, name=name, plugins=plugins)


def gpt() -> OpenAIChatCompletion:
    return OpenAIChatCompletion(ai_model_id=kit.GPT)


@scenario()
async def tools() -> None:
    await agent(gpt()).get_response(kit.PLAN)


@scenario()
async def subagent() -> None:
    async def research(city: str) -> str:
        """Asks the researcher."""
        return str(await agent(gpt(), [kit.weather], "researcher").get_response(city))

    await agent(gpt(), [research]).get_response(kit.ASK)


@scenario()
async def stream() -> None:
    await kit.drain_async(agent(gpt()).invoke_stream(kit.PLAN))


@scenario(recoverable=False)
async def cancelled() -> None:
    await kit.cancel(agent(gpt(), []).invoke_stream(kit.ASK))


@scenario(recoverable=False)
async def claude_cache() -> None:
    await agent(AnthropicChatCompletion(ai_model_id=kit.CLAUDE)).get_response(kit.PLAN)


@scenario(recoverable=False)
async def gemini_thoughts() -> None:
    service = GoogleAIChatCompletion(gemini_model_id=kit.GEMINI, api_key=os.environ["GEMINI_API_KEY"])
    await agent(service).get_response(kit.PLAN)
