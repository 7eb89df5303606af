"""LangGraph agents, for the producers that instrument LangChain."""

import os

import kit
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_openai import ChatOpenAI


def gpt():
    return ChatOpenAI(model=kit.GPT, stream_usage=True)


def claude():
    return ChatAnthropic(model=kit.CLAUDE)


def gemini():
    return ChatGoogleGenerativeAI(model=kit.GEMINI, base_url=os.environ["GOOGLE_GEMINI_BASE_URL"])


def run(model, prompt=kit.PLAN, tools=kit.TOOLS, name="planner", config=None):
    return create_agent(model, tools, name=name).invoke({"messages": [("user", prompt)]}, config)["messages"][-1].text


def research(city: str) -> str:
    """Asks the researcher."""
    return run(claude(), city, [kit.weather], "researcher")


def stream(model, tools=kit.TOOLS, config=None):
    agent = create_agent(model, tools, name="planner")
    return agent.astream({"messages": [("user", kit.PLAN)]}, config, stream_mode="messages")
