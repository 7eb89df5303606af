# /// script
# dependencies = [
#   "litellm",
#   "boto3",
#   "tenacity",
#   "openinference-instrumentation-openai",
# ]
# ///
"""LiteLLM as a library"""

import atexit
import time

import kit
import litellm
import loops
from kit import scenario
from openinference.instrumentation.openai import OpenAIInstrumentor

kit.tracer_provider()
litellm.callbacks = ["otel"]
atexit.register(time.sleep, 1)  # it writes its spans from another thread


def run(model):
    with kit.request():
        loops.openai_chat(litellm.completion, model)
        time.sleep(0.5)


@scenario(tool_calls=0)
def tools():
    run(kit.GPT)


@scenario()
def stream():
    kit.drain(loops.openai_stream(litellm.completion, f"anthropic/{kit.CLAUDE}"))


@scenario()
def retry():
    litellm.completion(f"anthropic/{kit.CLAUDE}", loops.user(kit.BUSY), num_retries=2)


@scenario(tool_calls=0)
def claude_cache():
    run(f"anthropic/{kit.CLAUDE}")


@scenario(tool_calls=0)
def bedrock_cache():
    run(f"bedrock/{kit.BEDROCK}")


@scenario(tool_calls=0)
def gemini_thoughts():
    run(f"gemini/{kit.GEMINI}")


@scenario(tool_calls=0)
def doubled():
    OpenAIInstrumentor().instrument()
    run(kit.GPT)


@scenario(setting="USE_OTEL_LITELLM_REQUEST_SPAN=true", tool_calls=0)
def fixed():
    claude_cache()
