# /// script
# dependencies = [
#   "opentelemetry-instrumentation-google-genai",
#   "google-genai<3",  # the newest that it instruments
# ]
# ///
"""OpenTelemetry's Google GenAI instrumentation"""

import kit
import loops
from google import genai
from kit import scenario
from opentelemetry.instrumentation.google_genai import GoogleGenAiSdkInstrumentor

kit.tracer_provider()
GoogleGenAiSdkInstrumentor().instrument()
client = genai.Client()


@scenario()
def gemini_thoughts():
    client.models.generate_content(model=kit.GEMINI, contents=kit.ASK)


@scenario(recoverable=False)
def tools():
    loops.gemini(client)


@scenario()
def stream():
    kit.drain(loops.gemini_stream(client))


@scenario(recoverable=False)
def cancelled():
    kit.hang_up(loops.gemini_stream(client))
