#!/usr/bin/env python3
"""Cuts the transcripts in folders of a home into small inputs under `corpus/`, and writes a dictionary.

usage: seed.py [HOME FOLDER...]
"""

import hashlib
import json
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
READERS = HERE.parent / "stella-sessions/src/readers"
LINES = 24
LONGEST_TEXT = 200
MOST_ITEMS = 4

Json = dict[str, "Json"] | list["Json"] | str | float | bool | None


def shrink(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: shrink(inner) for key, inner in value.items() if key != "input_schema"}
    if isinstance(value, list):
        return [shrink(item) for item in value[:MOST_ITEMS]]
    if isinstance(value, str) and len(value) > LONGEST_TEXT and "*** Begin Patch" not in value:
        return value[:LONGEST_TEXT]
    return value


def records(file: Path) -> list[str]:
    """The file's records, each made small. A whole document is one record."""
    text = file.read_text(errors="replace")
    kept = []
    for record in [text] if file.suffix == ".json" else text.split("\n"):
        try:
            kept.append(json.dumps(shrink(json.loads(record)), separators=(",", ":")))
        except ValueError:
            continue
    return kept


def inputs(home: Path, folder: str) -> Iterator[str]:
    """Each stretch of each transcript, with the start of every file that the stretch names."""
    files = {file: records(file) for file in sorted((home / folder).rglob("*.json*"))}

    def section(file: Path, lines: list[str]) -> str:
        return "\n".join([f"==> {file.relative_to(home)}", *lines, ""])

    for file, lines in files.items():
        for start in range(0, len(lines), LINES):
            text = section(file, lines[: min(start, 1)] + lines[start : start + LINES])
            named = [other for other in files if other.name.split(".")[0][-8:] in text]
            others = [other for other in named if other != file][:2]
            yield text + "".join(section(other, files[other][: LINES // 2]) for other in others)


def dictionary() -> str:
    """The keys and words of the formats, as the readers' source spells them."""
    source = "".join(file.read_text() for file in READERS.rglob("*.rs"))
    words = re.findall(r'"([^"\\{}\n]{3,48})"', source) + re.findall(r"(\w{3,}): (?:Option|Json)<", source)
    return "".join(f'"{word}"\n' for word in sorted(set(words)) if word.isascii())


def main(arguments: list[str]) -> None:
    shutil.copytree(HERE / "seeds", HERE / "corpus", dirs_exist_ok=True)
    corpus = HERE / "corpus/home"
    corpus.with_suffix(".dict").write_text(dictionary())
    for folder in arguments[1:]:
        for text in inputs(Path(arguments[0]), folder):
            (corpus / hashlib.sha256(text.encode()).hexdigest()[:16]).write_text(text)


if __name__ == "__main__":
    main(sys.argv[1:])
