# /// script
# dependencies = [
#   "openlit",
#   "openai",
#   "anthropic",
#   "google-genai",
#   "boto3",
# ]
# ///
"""OpenLIT"""

import anthropic
import boto3
import kit
import loops
import openai
import openlit
from google import genai
from kit import scenario

openlit.init(disable_metrics=True)


@scenario(tool_calls=0)
def tools():
    with kit.request():
        loops.openai_responses(openai.OpenAI())


@scenario()
def stream():
    kit.drain(loops.openai_stream(openai.OpenAI().chat.completions.create))


@scenario(tool_calls=0)
def claude_cache():
    with kit.request():
        loops.anthropic(anthropic.Anthropic())


@scenario()
def claude_stream():
    kit.drain(loops.anthropic_stream(anthropic.Anthropic()))


@scenario(tool_calls=0)
def bedrock_cache():
    with kit.request():
        loops.bedrock(boto3.client("bedrock-runtime"))


@scenario()
def gemini_thoughts():
    client = genai.Client()
    client.models.generate_content(model=kit.GEMINI, contents=kit.ASK)
