# /// script
# dependencies = [
#   "pydantic-ai-slim[openai,anthropic,google,bedrock]",
#   "opentelemetry-instrumentation-genai-openai",
# ]
# ///
"""Pydantic AI"""

import asyncio

import kit
from kit import scenario
from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor
from pydantic_ai import Agent, RunContext

kit.tracer_provider()
Agent.instrument_all()


def planner(model=f"openai:{kit.GPT}", tools=kit.TOOLS):
    return Agent(model, name="planner", tools=tools)


@scenario()
def tools():
    planner().run_sync(kit.PLAN)


@scenario()
def subagent():
    researcher = Agent(f"anthropic:{kit.CLAUDE}", name="researcher", tools=[kit.weather])

    async def research(ctx: RunContext, city: str) -> str:
        return (await researcher.run(city, usage=ctx.usage)).output

    planner(tools=[research]).run_sync(kit.ASK)


@scenario()
async def stream():
    async with planner(f"anthropic:{kit.CLAUDE}").run_stream(kit.PLAN) as result:
        await kit.drain_async(result.stream_text())


@scenario(recoverable=False)
async def cancelled():
    async def text():
        async with planner(f"anthropic:{kit.CLAUDE}", []).run_stream(kit.ASK) as result:
            async for part in result.stream_text(debounce_by=None):
                yield part

    await kit.cancel(text())


@scenario()
def retry():
    planner(tools=[kit.weather]).run_sync(kit.BUSY)


@scenario()
def bedrock_cache():
    planner(f"bedrock:{kit.BEDROCK}").run_sync(kit.PLAN)


@scenario()
def gemini_thoughts():
    planner(f"google:{kit.GEMINI}").run_sync(kit.PLAN)


@scenario()
def doubled():
    OpenAIInstrumentor().instrument()
    planner(f"openai-chat:{kit.GPT}").run_sync(kit.PLAN)


@scenario(setting="ANTHROPIC_OPEN_TELEMETRY=false")
async def fixed():
    await stream()


async def load():
    """Serves several tenants at once, for the test of the Collector's counters."""
    OpenAIInstrumentor().instrument()

    async def serve(tenant):
        settings = {"openai_user": tenant, "anthropic_metadata": {"user_id": tenant}}
        researcher = Agent(f"anthropic:{kit.CLAUDE}", name="researcher", tools=[kit.weather], model_settings=settings)

        async def research(city: str) -> str:
            return (await researcher.run(city)).output

        with kit.request() as span:
            span.set_attribute("tenant.id", tenant)
            agent = planner(f"openai-chat:{kit.GPT}", [research, kit.hotels])
            async with agent.run_stream(kit.PLAN, model_settings=settings) as result:
                await kit.drain_async(result.stream_text())

    await asyncio.gather(*(serve(f"tenant-{i % 3}") for i in range(20)))
