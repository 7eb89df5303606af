# /// script
# dependencies = [
#   "google-adk",
#   "opentelemetry-instrumentation-google-genai",
#   "google-genai<3",  # the newest that this instruments
#   "anthropic",
# ]
# ///
"""Google ADK"""

import kit
from google.adk.agents import Agent, RunConfig
from google.adk.agents.run_config import StreamingMode
from google.adk.models.anthropic_llm import AnthropicLlm
from google.adk.runners import InMemoryRunner
from google.adk.tools.agent_tool import AgentTool
from google.genai import types
from kit import scenario
from opentelemetry.instrumentation.google_genai import GoogleGenAiSdkInstrumentor

kit.tracer_provider()


async def events(model=kit.GEMINI, tools=kit.TOOLS, mode=StreamingMode.NONE):
    runner = InMemoryRunner(Agent(name="planner", model=model, tools=tools))
    session = await runner.session_service.create_session(app_name=runner.app_name, user_id="user")
    message, config = types.UserContent(kit.PLAN), RunConfig(streaming_mode=mode)
    async for event in runner.run_async(user_id="user", session_id=session.id, new_message=message, run_config=config):
        yield event


@scenario()
async def gemini_thoughts():
    await kit.drain_async(events())


@scenario()
async def subagent():
    await kit.drain_async(events(tools=[AgentTool(Agent(name="researcher", model=kit.GEMINI, tools=[kit.weather]))]))


@scenario()
async def stream():
    await kit.drain_async(events(mode=StreamingMode.SSE))


@scenario(recoverable=False)
async def cancelled():
    await kit.cancel(events(tools=[], mode=StreamingMode.SSE))


@scenario()
async def claude_cache():
    await kit.drain_async(events(AnthropicLlm(model=kit.CLAUDE)))


@scenario()
async def doubled():
    GoogleGenAiSdkInstrumentor().instrument()
    await kit.drain_async(events())


@scenario(setting="ANTHROPIC_OPEN_TELEMETRY=false")
async def fixed():
    await claude_cache()
