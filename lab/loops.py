"""Tool loops on the providers' own SDKs, for the producers that instrument those."""

import json

import kit

BY_NAME = {tool.__name__: tool for tool in kit.TOOLS}
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}


def user(text):
    return [{"role": "user", "content": text}]


def openai_chat(create, model=kit.GPT, prompt=kit.PLAN, tools=BY_NAME):
    offered = [{"type": "function", "function": {"name": name, "parameters": SCHEMA}} for name in tools]
    messages = user(prompt)
    while (reply := create(model=model, messages=messages, tools=offered).choices[0].message).tool_calls:
        messages.append(reply.model_dump(exclude_none=True))
        for call in reply.tool_calls:
            result = tools[call.function.name](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    return reply.content


def openai_stream(create, model=kit.GPT):
    return create(model=model, messages=user(kit.ASK), stream=True, stream_options={"include_usage": True})


def openai_responses(client):
    offered = [{"type": "function", "name": name, "parameters": SCHEMA} for name in BY_NAME]
    reply = client.responses.create(model=kit.GPT, input=kit.PLAN, tools=offered)
    while calls := [item for item in reply.output if item.type == "function_call"]:
        results = [
            {"type": "function_call_output", "call_id": c.call_id, "output": BY_NAME[c.name]("Lima")} for c in calls
        ]
        reply = client.responses.create(model=kit.GPT, input=results, tools=offered, previous_response_id=reply.id)


def anthropic(client):
    offered = [{"name": name, "input_schema": SCHEMA} for name in BY_NAME]
    messages = user(kit.PLAN)
    while True:
        reply = client.messages.create(model=kit.CLAUDE, max_tokens=1024, messages=messages, tools=offered)
        if reply.stop_reason != "tool_use":
            return
        results = [
            {"type": "tool_result", "tool_use_id": c.id, "content": BY_NAME[c.name](**c.input)} for c in reply.content
        ]
        messages += [{"role": "assistant", "content": reply.content}, *user(results)]


def anthropic_stream(client):
    return client.messages.create(model=kit.CLAUDE, max_tokens=1024, messages=user(kit.ASK), stream=True)


def gemini(client):
    """The SDK runs the loop itself."""
    client.models.generate_content(model=kit.GEMINI, contents=kit.PLAN, config={"tools": kit.TOOLS})


def gemini_stream(client):
    return client.models.generate_content_stream(model=kit.GEMINI, contents=kit.ASK)


def bedrock(client, prompt=kit.PLAN):
    offered = {"tools": [{"toolSpec": {"name": name, "inputSchema": {"json": SCHEMA}}} for name in BY_NAME]}
    messages = user([{"text": prompt}])
    while True:
        reply = client.converse(modelId=kit.BEDROCK, messages=messages, toolConfig=offered)
        if reply["stopReason"] != "tool_use":
            return
        message = reply["output"]["message"]
        results = [
            {"toolResult": {"toolUseId": c["toolUseId"], "content": [{"text": BY_NAME[c["name"]](**c["input"])}]}}
            for c in (block["toolUse"] for block in message["content"])
        ]
        messages += [message, *user(results)]


def bedrock_stream(client):
    return client.converse_stream(modelId=kit.BEDROCK, messages=user([{"text": kit.ASK}]))["stream"]
