# /// script
# dependencies = [
#   "smolagents[openai]",
#   "openinference-instrumentation-smolagents",
#   "openinference-instrumentation-openai",
# ]
# ///
"""smolagents with OpenInference"""

import kit
from kit import scenario
from openinference.instrumentation.openai import OpenAIInstrumentor
from openinference.instrumentation.smolagents import SmolagentsInstrumentor
from smolagents import OpenAIModel, ToolCallingAgent, tool

SmolagentsInstrumentor().instrument(tracer_provider=kit.tracer_provider())


def agent(tools=kit.TOOLS, **options):
    return ToolCallingAgent([tool(t) for t in tools], OpenAIModel(kit.GPT), verbosity_level=0, **options)


@scenario()
def tools():
    agent().run(kit.PLAN)


@scenario(tool_calls=3)
def subagent():
    agent([], managed_agents=[agent([kit.weather], name="researcher", description="Researches.")]).run(kit.ASK)


@scenario()
def stream():
    agent(stream_outputs=True).run(kit.PLAN)


@scenario()
def doubled():
    OpenAIInstrumentor().instrument()
    agent().run(kit.PLAN)
