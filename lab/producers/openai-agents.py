# /// script
# dependencies = [
#   "openai-agents",
#   "openinference-instrumentation-openai-agents",
#   "openinference-instrumentation-openai",
# ]
# ///
"""OpenAI Agents with OpenInference"""

import kit
from agents import Agent, Runner, function_tool
from kit import scenario
from openinference.instrumentation.openai import OpenAIInstrumentor
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor

OpenAIAgentsInstrumentor().instrument(tracer_provider=kit.tracer_provider())
TOOLS = [function_tool(tool) for tool in kit.TOOLS]
planner = Agent(name="planner", model=kit.GPT, tools=TOOLS)
researcher = Agent(name="researcher", model="gpt-4.1-mini", tools=TOOLS[:1])


@scenario()
def tools():
    Runner.run_sync(planner, kit.PLAN)


@scenario()
def subagent():
    Runner.run_sync(planner.clone(tools=[researcher.as_tool("research", "Asks the researcher.")]), kit.ASK)


@scenario()
def handoff():
    """The planner hands the conversation to another agent."""
    Runner.run_sync(planner.clone(tools=[], handoffs=[researcher.clone(tools=TOOLS[:2])]), kit.ASK)


@scenario()
async def stream():
    await kit.drain_async(Runner.run_streamed(planner, kit.PLAN).stream_events())


@scenario(recoverable=False)
async def cancelled():
    result = Runner.run_streamed(planner.clone(tools=[]), kit.ASK)
    async for event in result.stream_events():
        if event.type == "raw_response_event" and event.data.type == "response.output_text.delta":
            result.cancel()


@scenario()
def doubled():
    OpenAIInstrumentor().instrument()
    Runner.run_sync(planner, kit.PLAN)
