"""Runs producers against the mock provider, and writes a corpus case for each scenario or checks its receipts."""

import argparse
import concurrent.futures
import json
import os
import pathlib
import subprocess
import sys

import catalog
import environment
import recording
import scoring

CORPUS = catalog.LAB.parent / "testdata" / "corpus"


def run(producer: catalog.AnyProducer, scenario: catalog.Scenario, args: argparse.Namespace) -> bool:
    """Captures and scores one case, beside the one that is stored."""
    name = f"{producer.prefix}-{producer.name}-{scenario.name.replace('_', '-')}"
    try:
        taken = recording.record(producer, scenario, args.receipts)
    except subprocess.SubprocessError as failure:
        print(f"{name} did not run: {failure}\n{(failure.stderr or '')[-2000:]}", flush=True)
        return False
    if args.receipts:
        line, passes = scoring.score_receipts(taken.report, taken.want, scenario.receipts)
        before = None
    else:
        line, passes = scoring.score_spans(taken.spans, taken.want)
        before = stored_line(name)
    drift = f"\n  it was {before}" if before not in (None, line) else ""
    print(f"{name} {'is' if passes else 'FAILS, and is'} {line}{drift}", flush=True)
    if folder := args.into or (None if args.check or args.receipts else CORPUS):
        folder.mkdir(parents=True, exist_ok=True)
        spans_file, want_file = files(folder, name)
        spans_file.write_text(taken.spans)
        want_file.write_text(json.dumps(taken.want, indent=1) + "\n")
    return passes and not (args.check and before != line)


def files(folder: pathlib.Path, name: str) -> tuple[pathlib.Path, pathlib.Path]:
    return folder / f"{name}.otlp.jsonl", folder / f"{name}.want.json"


def stored_line(name: str) -> str | None:
    """Scores the corpus's case of that name, if it has one."""
    spans_file, want_file = files(CORPUS, name)
    if not spans_file.exists():
        return None
    return scoring.score_spans(spans_file.read_text(), json.loads(want_file.read_text())).line


def main() -> int:
    producers = catalog.find_all()
    parser = argparse.ArgumentParser(prog="scripts/lab", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PRODUCER[:SCENARIO]", help="any of " + ", ".join(producers))
    parser.add_argument("--newest", action="store_true", help="take the newest versions, and pin those")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--check", action="store_true", help="write no case, and fail if one has drifted")
    mode.add_argument("--receipts", action="store_true", help="write no case, and check each run's receipts")
    parser.add_argument("--into", type=pathlib.Path, metavar="FOLDER", help="save each run here, and not in the corpus")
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
        results = list(pool.map(lambda pair: run(*pair, args), runs))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
