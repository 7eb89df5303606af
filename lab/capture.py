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
    slow = scenario.name == "cancelled"  # or a busy machine may have the whole stream before it can hang up
    with tempfile.TemporaryDirectory() as home, environment.mock_provider(slow) as mock:
        saved = pathlib.Path(home, "spans.jsonl")
        command = [GENAIUSAGE, "run", "--fail-on", "never", "--output", os.devnull, "--save", saved, "--"]
        subprocess.run(
            command + producer.command(scenario),
            cwd=home,
            env=environment.variables(mock, home) | scenario.variables(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
            check=True,
        )
        requests = [scrub.scrub_request(json.loads(line)) for line in saved.read_text().splitlines()]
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
    return "".join(json.dumps(request, separators=(",", ":")) + "\n" for request in requests), want | scenario.truth


def score(spans: str, want: dict) -> tuple[str, bool]:
    """Says what a flat sum and the library make of a case, and whether it passes."""
    audit = subprocess.run(
        [GENAIUSAGE, "audit", "--json", "-"], input=spans, capture_output=True, text=True, check=False
    )
    if not audit.stdout:
        return audit.stderr.strip(), False
    report = json.loads(audit.stdout)
    bill, flat, total = (
        f"{usage.get('input_tokens', 0)}/{usage.get('output_tokens', 0)}"
        for usage in (want["billed"], report["flat_sum"], report["total"])
    )
    verdict = "right" if total == bill else "wrong and exact" if report["exact"] else "doubted"
    passes = total == bill if want["recoverable"] else not report["exact"]
    line = f"{verdict}: bill {bill}, flat sum {flat}, counted {total}, {report['tool_calls']} tool calls"
    return line, passes and report["tool_calls"] == want["tool_calls"]


def run(producer: catalog.Producer, scenario: catalog.Scenario, check: bool) -> bool:
    """Captures and scores one case, beside the one that is stored."""
    name = f"{producer.prefix}-{producer.name}-{scenario.name.replace('_', '-')}"
    spans_file, want_file = CORPUS / f"{name}.otlp.jsonl", CORPUS / f"{name}.want.json"
    try:
        spans, want = capture(producer, scenario)
    except subprocess.SubprocessError as failure:
        print(f"{name} did not run: {failure}\n{(failure.stderr or '')[-2000:]}", flush=True)
        return False
    line, passes = score(spans, want)
    before = score(spans_file.read_text(), json.loads(want_file.read_text()))[0] if spans_file.exists() else None
    drift = f"\n  it was {before}" if before not in (None, line) else ""
    print(f"{name} {'is' if passes else 'FAILS, and is'} {line}{drift}", flush=True)
    if check:
        return passes and before == line
    spans_file.write_text(spans)
    want_file.write_text(json.dumps(want, indent=1) + "\n")
    return passes


def main() -> int:
    producers = catalog.find_all()
    parser = argparse.ArgumentParser(prog="scripts/lab", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PRODUCER[:SCENARIO]", help="any of " + ", ".join(producers))
    parser.add_argument("--newest", action="store_true", help="take the newest versions, and pin those")
    parser.add_argument("--check", action="store_true", help="write no case, and fail if one has drifted")
    args = parser.parse_args()
    if args.newest and args.check:
        parser.error("--newest rewrites the pins, so it cannot be used with --check")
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
