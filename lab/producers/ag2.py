# /// script
# dependencies = [
#   "ag2[openai,anthropic,gemini,tracing]",
# ]
# ///
"""AG2"""

from collections.abc import Sequence

import kit
from ag2 import Agent
from ag2.config import AnthropicConfig, GeminiConfig, ModelConfig, OpenAIConfig
from ag2.middleware.builtin import TelemetryMiddleware
from kit import scenario

kit.tracer_provider()


def agent(config: ModelConfig, tools: Sequence[object] = kit.TOOLS, name: str = "planner") -> Agent:
    return Agent(name, config=config, tools=tools, middleware=[TelemetryMiddleware(agent_name=name)])


@scenario()
async def tools() -> None:
    await agent(OpenAIConfig(kit.GPT)).ask(kit.PLAN)


@scenario()
async def subagent() -> None:
    researcher = agent(OpenAIConfig(kit.GPT), [kit.weather], "researcher")
    await agent(OpenAIConfig(kit.GPT), [researcher.as_tool(description="Asks the researcher.")]).ask(kit.ASK)


@scenario()
async def claude_stream() -> None:
    await agent(AnthropicConfig(kit.CLAUDE, streaming=True)).ask(kit.PLAN)


@scenario()
async def gemini_thoughts() -> None:
    await agent(GeminiConfig(kit.GEMINI)).ask(kit.PLAN)
