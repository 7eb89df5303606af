"""What a producer runs in: the mock for every provider, and no way to reach anything else."""

import contextlib
import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
import urllib.request

from catalog import BIN

# These packages report to their makers, or fetch from them, unless they are told not to.
QUIET = {
    "AGNO_TELEMETRY": "false",
    "ANONYMIZED_TELEMETRY": "false",
    "AWS_EC2_METADATA_DISABLED": "true",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "DO_NOT_TRACK": "1",
    "HF_HUB_OFFLINE": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "TRACELOOP_TELEMETRY": "false",
}
KEYS = [
    "OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
]


def variables(mock: str, home: str) -> dict[str, str]:
    """Returns the whole environment, so that none of the user's keys or settings gets in.

    Each provider that --receipts serves by default needs a variable here, or the proxy would forward to the real one.
    """
    return {
        **QUIET,
        **dict.fromkeys(KEYS, "unused"),
        **dict.fromkeys(["MOCK_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "AWS_ENDPOINT_URL"], mock),
        **dict.fromkeys(["OPENAI_BASE_URL", "OPENAI_API_BASE"], f"{mock}/v1"),
        "AWS_BEDROCK_RUNTIME_ENDPOINT": mock,
        "AWS_DEFAULT_REGION": "us-east-1",
        "GEMINI_API_BASE": f"{mock}/v1beta",
        "HOME": home,
        "OLLAMA_HOST": mock,
        "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
        "OTEL_SERVICE_NAME": "lab",
        "PATH": os.environ["PATH"],
    }


@contextlib.contextmanager
def mock_provider(slow: bool = False):
    """Yields the URL of a mock with an empty ledger."""
    command = [BIN / "lab" / "mock", *(["-latency", "3s"] if slow else [])]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as mock:
        yield mock.stdout.readline().strip()


def ledger(mock: str) -> list[dict]:
    with urllib.request.urlopen(f"{mock}/ledger") as response:
        return json.load(response)


def is_offline() -> bool:
    return "LAB_OFFLINE" in os.environ and [name for _, name in socket.if_nameindex()] == ["lo"]


def go_offline() -> None:
    """Starts this program again, in a network that has only loopback."""
    os.environ["LAB_OFFLINE"] = "1"
    os.execvp("unshare", ["unshare", "--map-root-user", "--net", sys.executable, *sys.argv])


def bring_up_loopback() -> None:
    set_flags, up = 0x8914, 1
    with socket.socket() as s:
        fcntl.ioctl(s, set_flags, struct.pack("16sH14x", b"lo", up))
