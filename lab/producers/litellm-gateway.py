# /// script
# dependencies = [
#   "litellm[proxy]",
#   "opentelemetry-instrumentation-genai-openai",
#   "opentelemetry-instrumentation-httpx",
# ]
# ///
"""LiteLLM as a gateway"""

import contextlib
import json
import os
import pathlib
import secrets
import socket
import subprocess
import sys
import time

import kit
import loops
from kit import scenario
from openai import OpenAI
from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor
from opentelemetry.instrumentation.httpx import HTTPX2ClientInstrumentor

MODELS = {"fast": f"openai/{kit.GPT}", "careful": f"anthropic/{kit.CLAUDE}"}
CONFIG = {
    "model_list": [{"model_name": name, "litellm_params": {"model": model}} for name, model in MODELS.items()],
    "litellm_settings": {"callbacks": ["otel"]},
}

kit.tracer_provider()
OpenAIInstrumentor().instrument()


@contextlib.contextmanager
def gateway():
    """Yields the function that asks for a completion through it."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    pathlib.Path("gateway.yaml").write_text(json.dumps(CONFIG))
    program = pathlib.Path(sys.executable).with_name("litellm")
    command = [program, "--config", "gateway.yaml", "--host", "127.0.0.1", "--port", str(port)]
    key = "sk-" + secrets.token_hex(32)
    variables = os.environ | {"OTEL_SERVICE_NAME": "gateway", "LITELLM_MASTER_KEY": key}
    with subprocess.Popen(command, env=variables) as server:
        while server.poll() is None and socket.socket().connect_ex(("127.0.0.1", port)):
            time.sleep(0.2)
        try:
            with kit.request():
                yield OpenAI(base_url=f"http://127.0.0.1:{port}", api_key=key).chat.completions.create
            time.sleep(6)  # for its next batch
        finally:
            server.terminate()


@scenario(tool_calls=0)
def tools():
    HTTPX2ClientInstrumentor().instrument()
    with gateway() as create:
        loops.openai_chat(create, "fast")


@scenario()
def claude_stream():
    HTTPX2ClientInstrumentor().instrument()
    with gateway() as create:
        kit.drain(loops.openai_stream(create, "careful"))


@scenario(tool_calls=0)
def unpropagated():
    """The client passes no trace context on, so the gateway's spans are in traces of their own."""
    with gateway() as create:
        loops.openai_chat(create, "careful")
