"""A test suite of an agent, with no tracing. With BUST_CACHE, its system prompt starts with a value that always differs."""

import os
import unittest
import uuid

import anthropic

RULES = "Answer briefly, and name the city. " * 400


def ask(question):
    system = f"Request {uuid.uuid4().hex if os.environ.get('BUST_CACHE') else '0' * 32}. {RULES}"
    reply = anthropic.Anthropic().messages.create(
        model="claude-sonnet-4-6",
        max_tokens=100,
        system=[{"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}],
        messages=[{"role": "user", "content": question}],
    )
    return reply.content[0].text


class Weather(unittest.TestCase):
    def test_cities(self):
        for city in ["Lima", "Oslo", "Pune", "Kyiv", "Doha", "Bern"]:
            self.assertIn("mild", ask(f"What is the weather in {city}?"))


unittest.main()
