# /// script
# dependencies = [
#   "opentelemetry-instrumentation-botocore",
#   "boto3",
# ]
# ///
"""OpenTelemetry's botocore instrumentation"""

import boto3
import kit
import loops
from kit import scenario
from opentelemetry.instrumentation.botocore import BotocoreInstrumentor

kit.tracer_provider()
BotocoreInstrumentor().instrument()
client = boto3.client("bedrock-runtime")


@scenario(tool_calls=0)
def bedrock_cache():
    with kit.request():
        loops.bedrock(client)


@scenario(receipts="signed")
def stream():
    kit.drain(loops.bedrock_stream(client))


@scenario(tool_calls=0, receipts="signed")
def retry():
    with kit.request():
        loops.bedrock(client, kit.BUSY)
