# /// script
# dependencies = [
#   "opentelemetry-instrumentation-genai-openai",
#   "openinference-instrumentation-openai",
#   "openai",
# ]
# ///
"""OpenTelemetry's OpenAI instrumentation"""

import kit
import loops
from kit import scenario
from openai import OpenAI
from openinference.instrumentation.openai import OpenAIInstrumentor as OpenInference
from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor

kit.tracer_provider()
OpenAIInstrumentor().instrument()
client = OpenAI()


@scenario(tool_calls=0)
def tools():
    with kit.request():
        client.embeddings.create(model=kit.EMBEDDER, input=kit.PLAN)
        loops.openai_chat(client.chat.completions.create)


@scenario()
def stream():
    kit.drain(loops.openai_stream(client.chat.completions.create))


@scenario(recoverable=False)
def cancelled():
    kit.hang_up(loops.openai_stream(client.chat.completions.create))


@scenario()
def retry():
    client.chat.completions.create(model=kit.GPT, messages=loops.user(kit.BUSY))


@scenario(tool_calls=0)
def doubled():
    OpenInference().instrument()
    with kit.request():
        loops.openai_chat(client.chat.completions.create)
