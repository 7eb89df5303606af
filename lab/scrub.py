"""Takes out of a capture what is the machine's, and what is a third party's prose."""

import ast
import contextlib
import functools
import json
import re
import socket
from typing import Any

DROPPED_KEYS = re.compile(r"host\.|process\.|os\.|code\.file|exception\.stacktrace|mlflow\.(user|source)")
# These keep their words: usage, the results of our own tools, and the errors that tell a refused call from a cancelled one.
WHOLE_KEYS = re.compile(r"usage|tool\.call\.result|(exception|error)\.message", re.IGNORECASE)
PATH = re.compile(r"(?<![\w:/.])/(?:home|root|tmp|usr|opt|var|work|Users)/[^\s\"',)]*")
MAX_WORDS = 4


def scrub_request(request: dict[str, Any]) -> dict[str, Any]:
    """Scrubs an OTLP/JSON export request."""
    return _otlp(request, whole=False)


def _otlp(node: Any, whole: bool) -> Any:
    if isinstance(node, list):
        kept = [item for item in node if not DROPPED_KEYS.match(_key(item))]
        return [_otlp(item, whole or bool(WHOLE_KEYS.search(_key(item)))) for item in kept]
    if not isinstance(node, dict):
        return _anonymous(node) if isinstance(node, str) else node
    if "stringValue" in node and not whole:
        return {"stringValue": _text(node["stringValue"])}
    return {key: _otlp(value, whole) for key, value in node.items()}


def _key(item: Any) -> str:
    """Only an attribute has a key. A list may also hold plain strings, as a resource's entity references do."""
    return item.get("key", "") if isinstance(item, dict) else ""


def _text(text: str) -> str:
    """JSON and Python's literals keep their shape, since usage and the ids of tool calls stand in them."""
    for read, write in [(json.loads, functools.partial(json.dumps, separators=(",", ":"))), (ast.literal_eval, repr)]:
        with contextlib.suppress(ValueError, SyntaxError):
            if text[:1] in '{["':
                return write(_json(read(text)))
    return _anonymous(text) if len(text.split()) <= MAX_WORDS and len(text) < 200 else f"[{len(text)} characters]"


def _json(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_json(item) for item in value)
    return _text(value) if isinstance(value, str) else value


def _anonymous(text: str) -> str:
    return re.sub(rf"\b{re.escape(socket.gethostname())}\b", "host", PATH.sub("[path]", text))
