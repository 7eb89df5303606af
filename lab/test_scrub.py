"""Tests what a capture loses and what it keeps."""

import unittest
from typing import Any

import scrub

PROSE = "These are more than four words."
LENGTH = f"[{len(PROSE)} characters]"


def request(**resource: Any) -> dict[str, Any]:
    return {"resourceSpans": [{"resource": resource}]}


def attribute(key: str, value: dict[str, Any]) -> dict[str, Any]:
    return request(attributes=[{"key": key, "value": value}])


def text(words: str) -> dict[str, Any]:
    return {"stringValue": words}


class ScrubTest(unittest.TestCase):
    def test_a_list_of_strings_loses_only_its_paths(self) -> None:
        got = scrub.scrub_request(request(entityRefs=[{"idKeys": ["service.name", "/home/ana/app"]}]))
        self.assertEqual(got, request(entityRefs=[{"idKeys": ["service.name", "[path]"]}]))

    def test_an_array_loses_its_prose(self) -> None:
        got = scrub.scrub_request(attribute("prompts", {"arrayValue": {"values": [text(PROSE), text("stop")]}}))
        self.assertEqual(got, attribute("prompts", {"arrayValue": {"values": [text(LENGTH), text("stop")]}}))

    def test_literals_keep_their_shape_and_lose_their_prose(self) -> None:
        for form in ['{"tokens":7,"says":["%s"]}', "{'tokens': 7, 'says': [('user', '%s')]}"]:
            with self.subTest(form):
                got = scrub.scrub_request(attribute("output", text(form % PROSE)))
                self.assertEqual(got, attribute("output", text(form % LENGTH)))

    def test_an_error_keeps_its_words(self) -> None:
        error = attribute("exception.message", text(PROSE))
        self.assertEqual(scrub.scrub_request(error), error)

    def test_the_machine_is_dropped(self) -> None:
        self.assertEqual(scrub.scrub_request(attribute("host.name", text("laptop"))), request(attributes=[]))
