#!/usr/bin/env python3
"""Cuts one agent's records into small inputs under `corpus/home/NAME`, and writes a dictionary.

usage: seed.py [NAME HOME FOLDER...]
"""

import hashlib
import json
import re
import shutil
import sqlite3
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

HERE = Path(__file__).resolve().parent
READERS = HERE.parent / "stella-sessions/src/readers"
DATABASES = {".db", ".sqlite", ".sqlite3", ".vscdb"}
LINES = 24
ROWS = 8
LONGEST_TEXT = 200
MOST_ITEMS = 6

Json = dict[str, "Json"] | list["Json"] | str | float | bool | None


def shrink(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: shrink(inner) for key, inner in value.items() if key != "input_schema"}
    if isinstance(value, list):
        return [shrink(item) for item in value[:MOST_ITEMS]]
    if isinstance(value, str) and len(value) > LONGEST_TEXT and "*** Begin Patch" not in value:
        return value[:LONGEST_TEXT]
    return value


def line_of(value: Json) -> str:
    return json.dumps(value, separators=(",", ":"))


def records(file: Path) -> list[str]:
    """The file's records, each made small. A whole document is one record."""
    text = file.read_text(errors="replace")
    kept = []
    for record in [text] if file.suffix == ".json" else text.split("\n"):
        try:
            kept.append(line_of(shrink(json.loads(record))))
        except ValueError:
            continue
    return kept


def cell(value: str | bytes | float | None) -> Json:
    """A cell as `src/database.rs` takes it."""
    if not isinstance(value, str | bytes):
        return value
    try:
        parsed: Json = json.loads(value)
    except ValueError:
        parsed = None
    if isinstance(parsed, dict | list):
        return shrink(parsed)
    return {"hex": value.hex()} if isinstance(value, bytes) else shrink(value)


def tables(file: Path) -> list[list[str]]:
    """The rows of each table, read from a copy so that the agent's files stay as they are."""
    with tempfile.TemporaryDirectory() as scratch:
        for part in file.parent.glob(file.name + "*"):
            shutil.copy(part, scratch)
        with closing(sqlite3.connect(Path(scratch, file.name))) as database:
            database.row_factory = sqlite3.Row
            names = database.execute("SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE TABLE%'")
            return [
                [
                    line_of({"table": name, "cells": {key: cell(value) for key, value in dict(row).items()}})
                    for row in database.execute(f'SELECT * FROM "{name}"')
                ]
                for (name,) in names.fetchall()
            ]


def inputs(home: Path, folder: str) -> Iterator[str]:
    """Each stretch of each transcript and of each database, with the files that go with it."""
    paths = sorted(path for path in (home / folder).rglob("*") if path.is_file())
    files = {file: records(file) for file in paths if file.suffix in (".json", ".jsonl")}

    def section(file: Path, lines: list[str]) -> str:
        return "\n".join([f"==> {file.relative_to(home)}", *lines, ""])

    for file, lines in files.items():
        for start in range(0, len(lines), LINES):
            text = section(file, lines[: min(start, 1)] + lines[start : start + LINES])
            named = [it for it in files if it.name.split(".")[0][-8:] in text or it.parent == file.parent]
            named.sort(key=lambda it: it.name.split(".")[0][-8:] not in text)
            others = [other for other in named if other != file][:2]
            yield text + "".join(section(other, files[other][: LINES // 2]) for other in others)

    for file in (path for path in paths if path.suffix in DATABASES):
        all_rows = tables(file)
        # A small table holds what the rows of the large ones refer to.
        for start in range(0, min(max(map(len, all_rows), default=0), 20 * LINES), LINES):
            stretches = (rows[:ROWS] + rows[max(start, ROWS) :][:LINES] for rows in all_rows)
            # A registry's entry can be what leads to the database. It is first, so that no cut loses it.
            entries = "".join(section(other, lines) for other, lines in list(files.items())[:1])
            yield entries + section(file, [row for rows in stretches for row in rows])


def dictionary() -> str:
    """The keys and words of the formats, as the readers' source spells them."""
    source = "".join(file.read_text() for file in READERS.rglob("*.rs"))
    words = re.findall(r'"([^"\\{}\n]{3,48})"', source) + re.findall(r"(\w{3,}): (?:Option|Json)<", source)
    return "".join(f'"{word}"\n' for word in sorted(set(words)) if word.isascii())


def main(arguments: list[str]) -> None:
    shutil.copytree(HERE / "seeds", HERE / "corpus", dirs_exist_ok=True)
    (HERE / "corpus/home.dict").write_text(dictionary())
    for folder in arguments[2:]:
        corpus = HERE / "corpus/home" / arguments[0]
        corpus.mkdir(exist_ok=True)
        for text in inputs(Path(arguments[1]), folder):
            (corpus / hashlib.sha256(text.encode()).hexdigest()[:16]).write_text(text)


if __name__ == "__main__":
    main(sys.argv[1:])
