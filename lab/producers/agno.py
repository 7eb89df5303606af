# /// script
# dependencies = [
#   "agno",
#   "openinference-instrumentation-agno",
#   "openinference-instrumentation-openai",
#   "openai",
#   "anthropic",
#   "google-genai",
# ]
# ///
"""Agno with OpenInference"""

import kit
from agno.agent import Agent
from agno.models.anthropic import Claude
from agno.models.google import Gemini
from agno.models.openai import OpenAIChat
from kit import scenario
from openinference.instrumentation.agno import AgnoInstrumentor
from openinference.instrumentation.openai import OpenAIInstrumentor

AgnoInstrumentor().instrument(tracer_provider=kit.tracer_provider())


def agent(model=None, tools=kit.TOOLS, name="planner"):
    return Agent(name=name, model=model or OpenAIChat(kit.GPT), tools=tools, telemetry=False)


@scenario()
def tools():
    agent().run(kit.PLAN)


@scenario()
def subagent():
    def research(city: str) -> str:
        """Asks the researcher."""
        return agent(tools=[kit.weather], name="researcher").run(city).content

    agent(tools=[research]).run(kit.ASK)


@scenario()
def stream():
    kit.drain(agent().run(kit.PLAN, stream=True))


@scenario()
def claude_cache():
    agent(Claude(kit.CLAUDE)).run(kit.PLAN)


@scenario(recoverable=False)
def gemini_thoughts():
    agent(Gemini(kit.GEMINI)).run(kit.PLAN)


@scenario()
def doubled():
    OpenAIInstrumentor().instrument()
    agent().run(kit.PLAN)


@scenario(setting="ANTHROPIC_OPEN_TELEMETRY=false")
def fixed():
    claude_cache()
