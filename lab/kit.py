"""What the producers share. As a program, it runs one scenario: kit.py PRODUCER.py SCENARIO."""

import asyncio
import inspect
import os
import runpy
import sys
import time

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

GPT = "gpt-5-mini"
CLAUDE = "claude-haiku-4-5"
GEMINI = "gemini-2.5-flash"
BEDROCK = "us.anthropic.claude-haiku-4-5-20251001-v1:0"
EMBEDDER = "text-embedding-3-small"

# The mock calls two tools in one turn for "at once", and refuses the first request for "busy".
PLAN = "Look up the weather and the hotels in Lima at once, then the flights."
BUSY = "Plan a busy day in Lima."
ASK = "How is the weather in Lima?"

MOCK = os.environ["MOCK_URL"]


def _result(sentence: str, times: int) -> str:
    time.sleep(0.03)
    return " ".join([sentence] * times)


def weather(city: str) -> str:
    """Gives the weather.

    Args:
        city: The city.
    """
    return _result("It is mild and dry.", 20)


def hotels(city: str) -> str:
    """Lists hotels.

    Args:
        city: The city.
    """
    return _result("A hotel by the sea has rooms.", 60)


def flights(city: str) -> str:
    """Lists flights.

    Args:
        city: The city.
    """
    return _result("A flight leaves at noon.", 35)


TOOLS = [weather, hotels, flights]


def scenario(**_truth: bool | int | str):
    """Marks a scenario. The README says what the arguments are, which capture.py reads from the source."""
    return lambda run: run


def tracer_provider() -> TracerProvider:
    """Sets up the SDK as its own documentation does."""
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    return provider


def request():
    """Returns the span of the application's own request."""
    return trace.get_tracer("example.com/app").start_as_current_span("POST /plan")


def drain(stream) -> None:
    for _ in stream:
        pass


async def drain_async(stream) -> None:
    async for _ in stream:
        pass


def hang_up(stream) -> None:
    """Reads the start of a stream, and closes it."""
    chunks = iter(stream)
    next(chunks)
    next(chunks)
    stream.close()


async def cancel(stream, is_text=lambda _: True) -> None:
    """Cancels the task that reads a stream once some text has come, as a server does when its client leaves."""

    async def read():
        async for event in stream:
            if is_text(event):
                asyncio.current_task().cancel()

    await asyncio.gather(asyncio.create_task(read()), return_exceptions=True)


if __name__ == "__main__":
    result = runpy.run_path(sys.argv[1])[sys.argv[2]]()
    if inspect.iscoroutine(result):
        asyncio.run(result)
