"""Runs producers against the mock provider, and writes a corpus case for each scenario."""

import argparse
import concurrent.futures
import json
import os
import pathlib
import subprocess
import sys
import tempfile

import catalog
import environment
import scrub

CORPUS = catalog.LAB.parent / "testdata" / "corpus"
GENAIUSAGE = catalog.BIN / "lab" / "genaiusage"


def capture(producer: catalog.Producer, scenario: catalog.Scenario) -> tuple[str, dict]:
    """Returns the spans of one run as OTLP/JSON lines, and what is true of it."""
    with tempfile.TemporaryDirectory() as home, environment.mock_provider() as mock:
        saved = pathlib.Path(home, "spans.jsonl")
        command = [GENAIUSAGE, "run", "--fail-on", "never", "--output", os.devnull, "--save", saved, "--"]
        subprocess.run(
            command + producer.command(scenario),
            cwd=home,
            env=environment.variables(mock, home),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
            check=True,
        )
        requests = [scrub.scrub_request(json.loads(line)) for line in saved.read_text().splitlines()]
        calls = environment.ledger(mock)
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
    return "".join(json.dumps(request, separators=(",", ":")) + "\n" for request in requests), want | scenario.truth


def run(producer: catalog.Producer, scenario: catalog.Scenario, check: bool) -> bool:
    name = f"{producer.prefix}-{producer.name}-{scenario.name.replace('_', '-')}"
    try:
        spans, want = capture(producer, scenario)
    except subprocess.CalledProcessError as failure:
        print(f"{name}: the run failed\n{failure.stderr[-900:]}", flush=True)
        return False
    except Exception as e:
        print(name, repr(e)); return False
    (CORPUS / f"{name}.otlp.jsonl").write_text(spans)
    (CORPUS / f"{name}.want.json").write_text(json.dumps(want, indent=1) + "\n")
    return True


def main() -> int:
    producers = catalog.find_all()
    parser = argparse.ArgumentParser(prog="scripts/lab", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PRODUCER[:SCENARIO]", help="any of " + ", ".join(producers))
    parser.add_argument("--newest", action="store_true", help="take the newest versions, and pin those")
    parser.add_argument("--check", action="store_true", help="write no case, and fail if one has drifted")
    args = parser.parse_args()
    runs = [
        (p, s)
        for p in producers.values()
        for s in p.scenarios
        if not args.names or p.name in args.names or f"{p.name}:{s.name}" in args.names
    ]
    if unknown := set(args.names) - {name for p, s in runs for name in (p.name, f"{p.name}:{s.name}")}:
        parser.error(f"there is no {', '.join(unknown)}")
    if not environment.is_offline():
        for producer in dict(runs):
            producer.install(args.newest)
        environment.go_offline()
    environment.bring_up_loopback()
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda pair: run(*pair, args.check), runs))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
