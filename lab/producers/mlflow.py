# /// script
# dependencies = [
#   "mlflow",
#   "boto3",
#   "langchain",
#   "langchain-openai",
#   "langchain-anthropic",
#   "langchain-google-genai",
# ]
# ///
"""MLflow"""

import os

import anthropic
import boto3
import graphs
import kit
import loops
import mlflow
import openai
from google import genai
from kit import scenario

os.environ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"] = os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] + "/v1/traces"


def planner(run):
    mlflow.trace(run, name="planner", span_type="AGENT")()


@scenario()
def tools():
    mlflow.openai.autolog()
    traced = {name: mlflow.trace(tool, span_type="TOOL") for name, tool in loops.BY_NAME.items()}
    planner(lambda: loops.openai_chat(openai.OpenAI().chat.completions.create, tools=traced))


@scenario()
def stream():
    mlflow.openai.autolog()
    kit.drain(loops.openai_stream(openai.OpenAI().chat.completions.create))


@scenario(tool_calls=0)
def claude_cache():
    mlflow.anthropic.autolog()
    planner(lambda: loops.anthropic(anthropic.Anthropic()))


@scenario(tool_calls=0)
def bedrock_cache():
    mlflow.bedrock.autolog()
    planner(lambda: loops.bedrock(boto3.client("bedrock-runtime")))


@scenario(tool_calls=0)
def gemini_thoughts():
    mlflow.gemini.autolog()
    planner(lambda: loops.gemini(genai.Client()))


@scenario()
def subagent():
    mlflow.langchain.autolog()
    graphs.run(graphs.gpt(), kit.ASK, [graphs.research])


@scenario()
def doubled():
    mlflow.langchain.autolog()
    mlflow.openai.autolog()
    graphs.run(graphs.gpt())
