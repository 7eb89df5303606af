"""Holds a report of genaiusage against the mock's ledger."""

import json
import subprocess
from typing import Any, NamedTuple

from catalog import Receipts
from recording import GENAIUSAGE


class Score(NamedTuple):
    line: str
    passes: bool


def score_spans(spans: str, want: dict[str, Any]) -> Score:
    """Says what a flat sum and the library make of a case, and whether it passes."""
    audit = subprocess.run(
        [GENAIUSAGE, "audit", "--json", "-"], input=spans, capture_output=True, text=True, check=False
    )
    if not audit.stdout:
        return Score(audit.stderr.strip(), False)
    report = json.loads(audit.stdout)
    passes = _is_as_labelled(report, want) and report["tool_calls"] == want["tool_calls"]
    return Score(f"{_describe(report, want)}, {report['tool_calls']} tool calls", passes)


def score_receipts(report: dict[str, Any], want: dict[str, Any], receipts: Receipts) -> Score:
    """Says the same of a run through the proxy, which must verify each call that it can."""
    parts = dict(want["billed"])
    calls, total = parts.pop("model_calls"), report["total"]
    verified, unknown = report["verified_calls"], report["unknown_calls"]
    match receipts:
        case "verified":
            is_ledger = all(total.get(part, 0) == tokens for part, tokens in parts.items())
            passes = is_ledger and verified == calls and report["exact"]
        case "unknown":
            is_within_ledger = all(total.get(part, 0) <= tokens for part, tokens in parts.items())
            passes = is_within_ledger and verified == 0 and unknown == calls
        case "signed":
            passes = verified == 0 and _is_as_labelled(report, want)
    doubt = "" if report["exact"] else f", {unknown} unknown, {_tokens(report['unresolved'])} unresolved"
    return Score(f"{_describe(report, want)}, {verified} of {calls} calls verified{doubt}", passes)


def _is_as_labelled(report: dict[str, Any], want: dict[str, Any]) -> bool:
    return _tokens(report["total"]) == _tokens(want["billed"]) if want["recoverable"] else not report["exact"]


def _describe(report: dict[str, Any], want: dict[str, Any]) -> str:
    bill, flat, total = map(_tokens, (want["billed"], report["flat_sum"], report["total"]))
    verdict = "right" if total == bill else "wrong and exact" if report["exact"] else "doubted"
    return f"{verdict}: bill {bill}, flat sum {flat}, counted {total}"


def _tokens(usage: dict[str, int]) -> str:
    return f"{usage.get('input_tokens', 0)}/{usage.get('output_tokens', 0)}"
