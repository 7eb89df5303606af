# /// script
# dependencies = [
#   "dspy",
#   "openinference-instrumentation-dspy",
# ]
# ///
"""DSPy with OpenInference"""

import os

import dspy
import kit
from kit import scenario
from openinference.instrumentation.dspy import DSPyInstrumentor

DSPyInstrumentor().instrument(tracer_provider=kit.tracer_provider())


class PlainAdapter(dspy.ChatAdapter):
    """Takes the whole reply for each field, since the mock's model does not write DSPy's markers."""

    def parse(self, signature: type[dspy.Signature], completion: str) -> dict[str, str]:
        return dict.fromkeys(signature.output_fields, completion)


def use(provider: str, model: str) -> None:
    # DSPy's own client reads no variable for its base URL.
    base = os.environ[f"{provider.upper()}_BASE_URL"].removesuffix("/v1") + "/v1"
    dspy.configure(lm=dspy.LM(f"{provider}/{model}", api_base=base), adapter=PlainAdapter())


def ask() -> None:
    dspy.Predict("question -> answer")(question=kit.ASK)


@scenario(recoverable=False)
def predict() -> None:
    """One prediction, with no tool."""
    use("openai", kit.GPT)
    ask()


@scenario(recoverable=False)
def cached() -> None:
    """The same question is asked twice, and DSPy answers the second from its own cache, which is free."""
    use("openai", kit.GPT)
    with kit.request():
        ask()
        ask()


@scenario(recoverable=False)
def claude_cache() -> None:
    use("anthropic", kit.CLAUDE)
    ask()
