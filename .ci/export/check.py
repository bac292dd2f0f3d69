"""Load `inspect export` into DuckDB and OpenTelemetry's own types, and compare with `usage`.

usage: check.py INSPECT HOME...

A HOME is a folder, or a `.tar.gz` of one. The SQL is that of docs/export.md.
"""

import base64
import contextlib
import json
import math
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
from google.protobuf import json_format
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
)
from opentelemetry.proto.trace.v1.trace_pb2 import Span

MANUAL = Path(__file__).resolve().parents[2] / "docs/export.md"
COUNTS = [
    "calls",
    "input_tokens",
    "cache_read_tokens",
    "cache_write_tokens",
    "output_tokens",
]
TABLES = ["sessions", "turns", "calls", "tool_calls", "file_changes"]
REFERENCES = [
    *((table, "session_key", "sessions") for table in TABLES),
    *((table, "turn_key", "turns") for table in TABLES[2:]),
    ("tool_calls", "call_key", "calls"),
    ("tool_calls", "parent_key", "tool_calls"),
]

Json = dict[str, Any]


def expect(what: str, got: object, wanted: object) -> None:
    if got != wanted:
        sys.exit(f"error: {what}: got {got}, wanted {wanted}")


def ask(program: Path, home: Path, *arguments: str) -> Json:
    command = [
        str(program),
        "--home",
        str(home),
        "--all",
        "--format",
        "json",
        *arguments,
    ]
    ended = subprocess.run(
        command, env={"TZ": "UTC"}, stdout=subprocess.PIPE, check=True
    )
    reply: Json = json.loads(ended.stdout)
    return reply


def check_tables(usage: Json) -> Counter[str]:
    """Check the exports under `fleet`, and give the number of rows in each table."""
    documented = re.findall(r"```sql duckdb\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    view, query = documented[0].split(";")[:2]
    database = duckdb.connect()
    rows: Counter[str] = Counter()
    for table in TABLES:
        if any(Path("fleet").glob(f"*/{table}")):
            database.execute(view.replace("calls", table))
            rows[table] = database.execute(f"SELECT count(*) FROM {table}").fetchall()[
                0
            ][0]
    for table, column, target in REFERENCES:
        if rows[table] and rows[target]:
            lost = f"FROM {table} WHERE {column}::VARCHAR NOT IN (SELECT key FROM {target})"
            expect(
                f"{table}.{column} leads nowhere", database.execute(lost).fetchall(), []
            )

    days = database.execute(query).fetchall() if rows["calls"] else []
    by_day = {day and str(day): figures for day, *figures in days}
    expect("days", set(by_day), {row["day"] for row in usage["rows"]})
    for row in usage["rows"]:
        *counts, cost = by_day[row["day"]]
        expect(
            f"counts of {row['day']}",
            [n or 0 for n in counts],
            [row[key] or 0 for key in COUNTS],
        )
        if None in (cost, row["cost_usd"]) or not math.isclose(cost, row["cost_usd"]):
            expect(f"cost of {row['day']}", cost, row["cost_usd"])
    return rows


def spans_in(line: str) -> Iterator[Span]:
    """Parse one request strictly. OTLP spells ids in hex, where protobuf's JSON has base64."""
    request = json.loads(line)
    for span in request["resourceSpans"][0]["scopeSpans"][0]["spans"]:
        for key in span.keys() & {"traceId", "spanId", "parentSpanId"}:
            span[key] = base64.b64encode(bytes.fromhex(span[key])).decode()
    parsed = json_format.ParseDict(request, ExportTraceServiceRequest())
    yield from parsed.resource_spans[0].scope_spans[0].spans


def check_traces(reply: Json, usage: Json, rows: Counter[str]) -> None:
    files = (Path(file["path"]).read_text(encoding="utf-8") for file in reply["files"])
    spans = [
        span
        for text in files
        for line in text.split("\n")[:-1]
        for span in spans_in(line)
    ]
    ids = {(span.trace_id, span.span_id) for span in spans}
    expect("spans with an id of their own", len(ids), len(spans))
    sums: Counter[str] = Counter()
    for span in spans:
        expect("the sizes of ids", (len(span.trace_id), len(span.span_id)), (16, 8))
        has_parent = (
            not span.parent_span_id or (span.trace_id, span.parent_span_id) in ids
        )
        expect(f"the parent of {span.name} is there", has_parent, True)
        is_timed = 0 < span.start_time_unix_nano <= span.end_time_unix_nano
        expect(f"{span.name} starts before it ends", is_timed, True)
        sums[span.name.split()[0]] += 1
        sums.update({item.key: item.value.int_value for item in span.attributes})
    for operation, table in [
        ("invoke_agent", "turns"),
        ("chat", "calls"),
        ("execute_tool", "tool_calls"),
    ]:
        expect(f"{operation} spans", sums[operation], rows[table])
    for key in ["input_tokens", "output_tokens"]:
        expect(
            f"{key} of the spans",
            sums[f"gen_ai.usage.{key}"],
            usage["totals"][key] or 0,
        )


def copy(home: Path, to: Path) -> None:
    if home.is_dir():
        shutil.copytree(home, to, symlinks=True)
    else:
        with tarfile.open(home) as archive:
            archive.extractall(to, filter="tar")


def check(program: Path, source: Path) -> Counter[str]:
    """Check one home, from an empty current folder."""
    laptop, desktop = Path("laptop").resolve(), Path("desktop").resolve()
    copy(source, laptop)
    usage = ask(program, laptop, "usage")
    first = ask(program, laptop, "export", "fleet/laptop", "--as", "tables")
    rows = check_tables(usage)
    expect(
        "rows with a key of their own",
        rows,
        Counter({it["table"]: it["rows"] for it in first["tables"]}),
    )

    ask(program, laptop, "export", "fleet/laptop", "--as", "tables")
    shutil.copytree("fleet/laptop", "fleet/again")
    expect("rows after loading twice", check_tables(usage), rows)

    shutil.copytree(laptop, desktop, symlinks=True)
    ask(program, desktop, "export", "fleet/desktop", "--as", "tables", "--text")
    expect("rows from two machines", check_tables(usage), rows)

    for options in [[], ["--text"]]:
        check_traces(
            ask(program, laptop, "export", "otlp", "--as", "otlp", *options),
            usage,
            rows,
        )
    return rows


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    program, *homes = (Path(argument).resolve() for argument in sys.argv[1:])
    for home in homes:
        print(home, end=": ", flush=True)
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            rows = check(program, home)
        expect("it has turns", rows["turns"] > 0, True)
        print(", ".join(f"{count} {table}" for table, count in rows.items()))


if __name__ == "__main__":
    main()
