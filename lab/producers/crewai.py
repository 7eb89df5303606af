# /// script
# dependencies = [
#   "crewai[anthropic]",
#   "openinference-instrumentation-crewai",
#   "openinference-instrumentation-openai",
#   "openinference-instrumentation-anthropic",
# ]
# ///
"""CrewAI with OpenInference"""

import kit
from crewai import LLM, Agent, Crew, Task
from crewai.tools import tool
from kit import scenario
from openinference.instrumentation.anthropic import AnthropicInstrumentor
from openinference.instrumentation.crewai import CrewAIInstrumentor
from openinference.instrumentation.openai import OpenAIInstrumentor

provider = kit.tracer_provider()


def run(llm, prompt=kit.PLAN, tools=kit.TOOLS, role="planner"):
    agent = Agent(role=role, goal="Plan trips.", backstory="A guide.", llm=llm, tools=[tool(t) for t in tools])
    return Crew(agents=[agent], tasks=[Task(description=prompt, expected_output="A plan.", agent=agent)]).kickoff().raw


def instrument(sdk, **options):
    CrewAIInstrumentor().instrument(tracer_provider=provider, **options)
    sdk.instrument(tracer_provider=provider)


@scenario()
def tools():
    instrument(OpenAIInstrumentor())
    run(LLM(f"openai/{kit.GPT}"))


@scenario()
def subagent():
    def research(city: str) -> str:
        """Asks the researcher."""
        return run(LLM(f"openai/{kit.GPT}"), city, [kit.weather], "researcher")

    instrument(OpenAIInstrumentor())
    run(LLM(f"openai/{kit.GPT}"), kit.ASK, [research])


@scenario()
def stream():
    instrument(OpenAIInstrumentor())
    run(LLM(f"openai/{kit.GPT}", stream=True))


@scenario()
def doubled():
    instrument(OpenAIInstrumentor(), use_event_listener=True)
    run(LLM(f"openai/{kit.GPT}"))


@scenario(recoverable=False)
def unsupported_sdk():
    """CrewAI pins an Anthropic SDK that the instrumentation passes over, so no model call has a span."""
    instrument(AnthropicInstrumentor())
    run(LLM(f"anthropic/{kit.CLAUDE}"))
