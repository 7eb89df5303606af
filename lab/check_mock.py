"""Checks the mock's replies against the types of the providers' own SDKs, and their usage against its ledger."""

import json
import os
import urllib.request

import anthropic
import boto3
import botocore.validate
import environment
import openai
from google import genai

PROMPT = "How is the weather?"
MESSAGES = [{"role": "user", "content": PROMPT}]
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
STRICT = {"_strict_response_validation": True}


def post(path: str, body: dict) -> str:
    with urllib.request.urlopen(os.environ["MOCK_URL"] + path, json.dumps(body).encode()) as response:
        return response.read().decode()


def chat(tools, stream):
    options = {"stream": True, "stream_options": {"include_usage": True}} if stream else {}
    offered = [{"type": "function", "function": {"name": name, "parameters": SCHEMA}} for name in tools]
    reply = openai.OpenAI(**STRICT).chat.completions.create(model="gpt-5", messages=MESSAGES, tools=offered, **options)
    usage = (list(reply)[-1] if stream else reply).usage
    return usage.prompt_tokens, usage.completion_tokens


def responses(tools, stream):
    offered = [{"type": "function", "name": name, "parameters": SCHEMA} for name in tools]
    reply = openai.OpenAI(**STRICT).responses.create(model="gpt-5", input=PROMPT, tools=offered, stream=stream)
    usage = (list(reply)[-1].response if stream else reply).usage
    return usage.input_tokens, usage.output_tokens


def embeddings(_tools, _stream):
    reply = openai.OpenAI(**STRICT).embeddings.create(model="embedder", input=PROMPT, encoding_format="float")
    return reply.usage.prompt_tokens, 0


def messages(tools, stream):
    offered = [{"name": name, "input_schema": SCHEMA} for name in tools]
    create = anthropic.Anthropic(**STRICT).messages.create
    reply = create(model="claude", max_tokens=500, messages=MESSAGES, tools=offered, stream=stream)
    usage = (list(reply)[-2] if stream else reply).usage
    return usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens, usage.output_tokens


def gemini(tools, stream):
    """The SDK's client passes over fields that it does not know, and its types do not."""
    offered = [{"functionDeclarations": [{"name": name, "parameters": SCHEMA} for name in tools]}]
    body = {"contents": [{"role": "user", "parts": [{"text": PROMPT}]}], "tools": offered}
    text = post("/v1/models/gemini:" + ("streamGenerateContent" if stream else "generateContent"), body)
    chunks = [genai.types.GenerateContentResponse.model_validate_json(c) for c in text.split("data: ") if c]
    usage = chunks[-1].usage_metadata
    return usage.prompt_token_count, usage.candidates_token_count + usage.thoughts_token_count


def bedrock(tools, stream):
    client = boto3.client("bedrock-runtime")
    body = {"messages": [{"role": "user", "content": [{"text": PROMPT}]}]}
    if tools:
        body["toolConfig"] = {"tools": [{"toolSpec": {"name": n, "inputSchema": {"json": SCHEMA}}} for n in tools]}
    shape_of = client.meta.service_model.shape_for
    if stream:
        events = list(client.converse_stream(modelId="claude", **body)["stream"])
        for event in events:
            botocore.validate.validate_parameters(event, shape_of("ConverseStreamOutput"))
        reply = events[-1]["metadata"]
    else:
        reply = json.loads(post("/model/claude/converse", body))
        botocore.validate.validate_parameters(reply, shape_of("ConverseResponse"))
    usage = reply["usage"]
    return usage["inputTokens"] + usage["cacheReadInputTokens"] + usage["cacheWriteInputTokens"], usage["outputTokens"]


def main():
    with environment.mock_provider() as mock:
        os.environ.update(environment.variables(mock, os.devnull))
        for call in [chat, responses, embeddings, messages, gemini, bedrock]:
            for tools, stream in [([], False), ([], True), (["weather"], False), (["weather"], True)]:
                reported, billed = call(tools, stream), environment.ledger(mock)[-1]["usage"]
                if reported != (billed["input_tokens"], billed["output_tokens"]):
                    raise SystemExit(f"{call.__name__}, {tools=}, {stream=}: {reported}, for a bill of {billed}")
    print("The mock's replies fit the SDKs' types, and its ledger.")


if __name__ == "__main__":
    main()
