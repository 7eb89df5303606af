# /// script
# dependencies = [
#   "openinference-instrumentation-langchain",
#   "openinference-instrumentation-openai",
#   "langchain",
#   "langchain-openai",
#   "langchain-anthropic",
#   "langchain-google-genai",
# ]
# ///
"""LangGraph with OpenInference"""

import graphs
import kit
from graph_scenarios import *
from kit import scenario
from openinference.instrumentation.langchain import LangChainInstrumentor
from openinference.instrumentation.openai import OpenAIInstrumentor

LangChainInstrumentor().instrument(tracer_provider=kit.tracer_provider())


@scenario()
def doubled():
    OpenAIInstrumentor().instrument()
    graphs.run(graphs.gpt())
