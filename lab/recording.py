"""Runs one scenario against the mock provider, and keeps what it sent and what it was billed."""

import dataclasses
import json
import pathlib
import subprocess
import tempfile
from typing import Any

import catalog
import environment
import scrub

GENAIUSAGE = catalog.BIN / "lab" / "genaiusage"


@dataclasses.dataclass
class Recording:
    spans: str  # as OTLP/JSON lines
    want: dict[str, Any]  # what is true of the run, as the corpus states it
    report: dict[str, Any]  # what "genaiusage run" made of it


def record(producer: catalog.AnyProducer, scenario: catalog.Scenario, receipts: bool) -> Recording:
    slow = scenario.name == "cancelled"  # or a busy machine may have the whole stream before it can hang up
    with tempfile.TemporaryDirectory() as home, environment.mock_provider(slow) as mock:
        saved, reported = pathlib.Path(home, "spans.jsonl"), pathlib.Path(home, "report.json")
        command = [GENAIUSAGE, "run", "--fail-on", "never", "--json", "--output", reported, "--save", saved]
        subprocess.run(
            [*command, *(["--receipts"] if receipts else []), "--", *producer.command(scenario)],
            cwd=home,
            env=environment.variables(mock, home) | scenario.variables(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
            check=True,
        )
        requests = [scrub.scrub_request(json.loads(line)) for line in saved.read_text().splitlines()]
        report = json.loads(reported.read_text())
        calls = environment.ledger(mock)
    if not calls:
        raise subprocess.CalledProcessError(0, producer.name, stderr="It made no call to the mock.")
    billed = {key: sum(call["usage"][key] for call in calls) for key in calls[0]["usage"]}
    want = {
        "origin": "captured",
        "title": producer.title,
        "producer": producer.versions(),
        "story": scenario.story,
        "billed": billed | {"model_calls": len(calls)},
        "tool_calls": sum(call["tools"] for call in calls),
        "recoverable": True,
    }
    spans = "".join(json.dumps(request, separators=(",", ":")) + "\n" for request in requests)
    return Recording(spans, want | scenario.truth, report)
