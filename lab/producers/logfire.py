# /// script
# dependencies = [
#   "logfire",
#   "openai",
#   "anthropic",
#   "openai-agents",
# ]
# ///
"""Logfire"""

import anthropic
import kit
import logfire
import loops
import openai
from agents import Agent, Runner, function_tool
from kit import scenario

logfire.configure(send_to_logfire=False, console=False, metrics=False)


@scenario(tool_calls=0)
def tools() -> None:
    logfire.instrument_openai()
    with kit.request():
        loops.openai_chat(openai.OpenAI().chat.completions.create)


@scenario(tool_calls=0)
def claude_cache() -> None:
    logfire.instrument_anthropic()
    with kit.request():
        loops.anthropic(anthropic.Anthropic())


@scenario()
def claude_stream() -> None:
    logfire.instrument_anthropic()
    kit.drain(loops.anthropic_stream(anthropic.Anthropic()))


@scenario()
def agents() -> None:
    """A tool loop of OpenAI Agents, under Logfire's instrumentation of that framework."""
    logfire.instrument_openai_agents()
    Runner.run_sync(Agent(name="planner", model=kit.GPT, tools=[function_tool(t) for t in kit.TOOLS]), kit.PLAN)


@scenario()
def doubled() -> None:
    logfire.instrument_openai()
    agents()
