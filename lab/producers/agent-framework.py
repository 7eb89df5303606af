# /// script
# dependencies = [
#   "agent-framework-core",
#   "agent-framework-openai",
#   "agent-framework-anthropic",
# ]
# ///
"""Microsoft Agent Framework"""

import kit
from agent_framework import Agent
from agent_framework.anthropic import AnthropicClient
from agent_framework.observability import enable_instrumentation
from agent_framework.openai import OpenAIChatClient
from kit import scenario

kit.tracer_provider()
enable_instrumentation()


def agent(client=None, tools=kit.TOOLS, name="planner"):
    return Agent(client=client or OpenAIChatClient(model=kit.GPT), name=name, tools=tools)


@scenario()
async def tools():
    await agent().run(kit.PLAN)


@scenario()
async def subagent():
    await agent(tools=[agent(tools=[kit.weather], name="researcher").as_tool()]).run(kit.ASK)


@scenario()
async def stream():
    await kit.drain_async(agent().run(kit.PLAN, stream=True))


@scenario(recoverable=False)
async def cancelled():
    await kit.cancel(agent(tools=[]).run(kit.ASK, stream=True), lambda update: update.text)


@scenario()
async def claude_cache():
    await agent(AnthropicClient(model=kit.CLAUDE)).run(kit.PLAN)


@scenario()
async def claude_stream():
    await kit.drain_async(agent(AnthropicClient(model=kit.CLAUDE)).run(kit.PLAN, stream=True))


@scenario(setting="ANTHROPIC_OPEN_TELEMETRY=false")
async def fixed():
    await claude_cache()
