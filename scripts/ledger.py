"""Runs the two queries of docs/ledger.md on the Collector's files of logs, and prints the rows of each as a line of JSON."""

import json
import os
import pathlib
import re
import sys
import tempfile

import duckdb
from chdb import session

MANUAL = pathlib.Path(__file__).resolve().parent.parent / "docs" / "ledger.md"


def records(paths):
    """Yields the columns that the Collector's exporter for ClickHouse makes of each record."""
    for path in paths:
        for line in pathlib.Path(path).read_text().splitlines():
            for resource in json.loads(line)["resourceLogs"]:
                for scope in resource["scopeLogs"]:
                    for record in scope["logRecords"]:
                        seconds = int(record["timeUnixNano"]) // 10**9
                        yield {"Timestamp": seconds, "ScopeName": scope["scope"]["name"], "Body": record["body"]["stringValue"]}


def in_duckdb(query, rows):
    pathlib.Path("ledgers").mkdir()
    pathlib.Path("ledgers/calls.jsonl").write_text("".join(row["Body"] + "\n" for row in rows))
    result = duckdb.sql(query)
    return [dict(zip(result.columns, row, strict=True)) for row in result.fetchall()]


def in_clickhouse(query, rows):
    database = session.Session()
    database.query("CREATE TABLE otel_logs (Timestamp DateTime('UTC'), ScopeName String, Body String) ENGINE = Memory")
    database.query("INSERT INTO otel_logs FORMAT JSONEachRow " + "\n".join(json.dumps(row) for row in rows))
    database.query("SET output_format_json_quote_64bit_integers = 0")
    return json.loads(database.query(query, "JSON").bytes())["data"]


if __name__ == "__main__":
    rows = list(records(sys.argv[1:]))
    queries = re.findall(r"```sql\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for run, query in zip([in_duckdb, in_clickhouse], queries, strict=True):
            print(json.dumps(run(query, rows)))
