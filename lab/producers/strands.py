# /// script
# dependencies = [
#   "strands-agents[openai,anthropic,gemini,otel]",
# ]
# ///
"""Strands Agents"""

import kit
from kit import scenario
from strands import Agent, tool
from strands.models import BedrockModel
from strands.models.anthropic import AnthropicModel
from strands.models.gemini import GeminiModel
from strands.models.openai import OpenAIModel
from strands.telemetry import StrandsTelemetry

StrandsTelemetry().setup_otlp_exporter()


def agent(model=None, tools=kit.TOOLS, name="planner"):
    model = model or OpenAIModel(model_id=kit.GPT)
    return Agent(model, tools=[tool(t) for t in tools], name=name, callback_handler=None)


@scenario()
def tools():
    agent()(kit.PLAN)


@scenario()
def subagent():
    def research(city: str) -> str:
        """Asks the researcher."""
        return str(agent(tools=[kit.weather], name="researcher")(city))

    agent(tools=[research])(kit.ASK)


@scenario()
def reused():
    """One agent object answers two requests."""
    planner = agent(tools=[kit.weather])
    planner(kit.ASK)
    planner(kit.ASK)


@scenario(recoverable=False)
async def cancelled():
    await kit.cancel(agent(tools=[]).stream_async(kit.ASK), lambda event: "data" in event)


@scenario()
def claude_cache():
    agent(AnthropicModel(model_id=kit.CLAUDE, max_tokens=1024))(kit.PLAN)


@scenario()
def bedrock_cache():
    agent(BedrockModel(model_id=kit.BEDROCK))(kit.PLAN)


@scenario()
def gemini_thoughts():
    agent(GeminiModel(model_id=kit.GEMINI))(kit.PLAN)


@scenario(setting="OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_usage_on_model_spans_only ANTHROPIC_OPEN_TELEMETRY=false")
def fixed():
    claude_cache()
