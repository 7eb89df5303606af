# /// script
# dependencies = [
#   "agentscope[gemini]",
# ]
# ///
"""AgentScope"""

import os
from collections.abc import Callable, Sequence

import kit
from agentscope.agent import Agent, InjectionConfig
from agentscope.credential import AnthropicCredential, GeminiCredential, OpenAICredential
from agentscope.event import TextBlockDeltaEvent
from agentscope.message import UserMsg
from agentscope.middleware import TracingMiddleware
from agentscope.model import AnthropicChatModel, ChatModelBase, GeminiChatModel, OpenAIChatModel
from agentscope.permission import PermissionBehavior, PermissionDecision
from agentscope.tool import FunctionTool, Toolkit
from kit import scenario

ALLOWED = PermissionDecision(PermissionBehavior.ALLOW, "The lab's tools only return text.")

kit.tracer_provider()


def agent(model: ChatModelBase, tools: Sequence[Callable[[str], object]] = kit.TOOLS, name: str = "planner") -> Agent:
    toolkit = Toolkit(tools=[FunctionTool(tool, permission=ALLOWED) for tool in tools])
    timeless = InjectionConfig(inject_runtime_state=False)  # or the time in the prompt changes the bill of each run
    return Agent(name, "You plan trips.", model, toolkit, [TracingMiddleware()], injection_config=timeless)


def gpt(stream: bool = False) -> OpenAIChatModel:
    return OpenAIChatModel(OpenAICredential(api_key=os.environ["OPENAI_API_KEY"]), kit.GPT, stream=stream)


@scenario()
async def tools() -> None:
    await agent(gpt()).reply(UserMsg("user", kit.PLAN))


@scenario()
async def subagent() -> None:
    async def research(city: str) -> str:
        """Asks the researcher."""
        return (await agent(gpt(), [kit.weather], "researcher").reply(UserMsg("user", city))).get_text_content()

    await agent(gpt(), [research]).reply(UserMsg("user", kit.ASK))


@scenario()
async def stream() -> None:
    await kit.drain_async(agent(gpt(stream=True)).reply_stream(UserMsg("user", kit.PLAN)))


@scenario(recoverable=False)
async def cancelled() -> None:
    events = agent(gpt(stream=True), []).reply_stream(UserMsg("user", kit.ASK))
    await kit.cancel(events, lambda event: isinstance(event, TextBlockDeltaEvent))


@scenario()
async def claude_cache() -> None:
    model = AnthropicChatModel(AnthropicCredential(api_key=os.environ["ANTHROPIC_API_KEY"]), kit.CLAUDE)
    await agent(model).reply(UserMsg("user", kit.PLAN))


@scenario()
async def gemini_thoughts() -> None:
    model = GeminiChatModel(GeminiCredential(api_key=os.environ["GEMINI_API_KEY"]), kit.GEMINI)
    await agent(model).reply(UserMsg("user", kit.PLAN))
