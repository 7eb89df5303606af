"""Asks each provider's own client twice, once as a stream. It has no tracing, and names no address."""

import sys

import anthropic
import ollama
import openai
from google import genai

prompt = sys.argv[1]
messages = [{"role": "user", "content": prompt}]

gpt = openai.OpenAI()
print(gpt.chat.completions.create(model="gpt-5", messages=messages).choices[0].message.content)
with gpt.responses.stream(model="gpt-5", input=prompt) as stream:
    print(stream.get_final_response().output_text)

claude = anthropic.Anthropic()
print(claude.messages.create(model="claude-sonnet-4-6", max_tokens=500, messages=messages).content[0].text)
with claude.messages.stream(model="claude-sonnet-4-6", max_tokens=500, messages=messages) as stream:
    print(stream.get_final_text())

gemini = genai.Client()
print(gemini.models.generate_content(model="gemini-2.5-flash", contents=prompt).text)
chunks = gemini.models.generate_content_stream(model="gemini-2.5-flash", contents=prompt)
print("".join(chunk.text or "" for chunk in chunks))

print(ollama.chat(model="llama3.2", messages=messages).message.content)
print("".join(chunk.message.content for chunk in ollama.chat(model="llama3.2", messages=messages, stream=True)))
