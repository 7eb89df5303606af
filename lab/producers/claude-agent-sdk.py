# /// script
# dependencies = [
#   "claude-agent-sdk",
#   "openinference-instrumentation-claude-agent-sdk",
# ]
# ///
"""Claude Agent SDK"""

import kit
from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, create_sdk_mcp_server, tool
from kit import scenario
from openinference.instrumentation.claude_agent_sdk import ClaudeAgentSDKInstrumentor

# The SDK runs Claude Code, which then sends its own spans to the endpoint in the standard variables.
OWN_TRACES = {
    "CLAUDE_CODE_ENABLE_TELEMETRY": "1",
    "CLAUDE_CODE_ENHANCED_TELEMETRY_BETA": "1",
    "OTEL_TRACES_EXPORTER": "otlp",
}


@tool("weather", "Gives the weather.", {"city": str})
async def weather(arguments: dict[str, str]) -> dict[str, object]:
    return {"content": [{"type": "text", "text": kit.weather(**arguments)}]}


def instrument() -> None:
    ClaudeAgentSDKInstrumentor().instrument(tracer_provider=kit.tracer_provider())


async def converse(prompts: list[str], variables: dict[str, str]) -> None:
    options = ClaudeAgentOptions(
        model=kit.CLAUDE,
        system_prompt="You plan trips.",
        tools=[],  # or the mock's model would call each of the built-in ones
        mcp_servers={"trips": create_sdk_mcp_server("trips", tools=[weather])},
        allowed_tools=["mcp__trips__weather"],
        env=variables,
    )
    async with ClaudeSDKClient(options) as client:
        for prompt in prompts:
            await client.query(prompt)
            await kit.drain_async(client.receive_response())


@scenario(recoverable=False)
async def openinference() -> None:
    """One turn with a tool, under OpenInference, which records the turn and none of its calls."""
    instrument()
    await converse([kit.ASK], {})


@scenario(recoverable=False)
async def two_turns() -> None:
    """Two turns of one conversation, under OpenInference."""
    instrument()
    await converse([kit.ASK, "And in May?"], {})


@scenario()
async def own_traces() -> None:
    """Two turns of one conversation, with Claude Code's own traces."""
    await converse([kit.ASK, "And in May?"], OWN_TRACES)


@scenario()
async def both() -> None:
    """Two turns under OpenInference and Claude Code's own traces at once."""
    instrument()
    await own_traces()
