#!/usr/bin/env python3
"""Rewrites data/prices.json from a wheel of LiteLLM, which is read and never installed.

    pip download --no-deps litellm
    stella-tendencies/scripts/refresh_prices.py litellm-*.whl

LiteLLM drops a model once it is retired, but old sessions still name it. So a model that the
wheel lacks keeps the rates that the table had for it.
"""

import argparse
import datetime
import json
import re
import zipfile
from pathlib import Path
from typing import Any

TABLE = Path(__file__).resolve().parent.parent / "data" / "prices.json"
SOURCE = "litellm/model_prices_and_context_window_backup.json"
PROVIDERS = {"anthropic", "openai", "gemini", "vertex_ai-language-models"}
TIERS = {"batch": "_batches", "flex": "_flex", "priority": "_priority", "ultrafast": "_ultrafast"}
KINDS = {
    "input": "input_cost_per_token",
    "cache_read": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
    "cache_write_1h": "cache_creation_input_token_cost_above_1hr",
    "output": "output_cost_per_token",
}
NOT_FOR_CODE = re.compile(r"audio|tts|image|live|realtime|robotics|lyria|^ft:|/")
# LiteLLM no longer lists these models' long-context rates, at which their long calls were billed.
KEEPS_LONG_CONTEXT = ("claude-sonnet-4-5",)

Entry = dict[str, Any]


def rates(entry: Entry, suffix: str, factor: float) -> Entry | None:
    """The rates whose keys end in `suffix`, per million tokens, if input and output have one."""
    found = {
        kind: round(entry[key + suffix] * factor * 1e6, 6)
        for kind, key in KINDS.items()
        if entry.get(key + suffix)
    }
    if not {"input", "output"} <= found.keys():
        return None
    # Anthropic bills a one-hour write at twice the input, which is also what an absent rate
    # means. Some old entries hold another model's rate.
    if found.get("cache_write_1h") != round(2 * found["input"], 6):
        found.pop("cache_write_1h", None)
    return found


def card(entry: Entry, tier: str = "", factor: float = 1) -> Entry | None:
    """One tier's rates, with its long-context rates."""
    found = rates(entry, tier, factor)
    for key in entry:
        band = re.fullmatch(r"input_cost_per_token(_above_(\d+)k_tokens)", key)
        if found and band and (long := rates(entry, band[1] + tier, factor)):
            found["long_context"] = {"above": int(band[2]) * 1000, **long}
    return found


def model(entry: Entry) -> Entry | None:
    """A model's standard rates, with its other tiers."""
    standard = card(entry)
    tiers = {name: found for name, suffix in TIERS.items() if (found := card(entry, suffix))}
    factor = entry.get("provider_specific_entry", {}).get("fast")
    if factor and (fast := card(entry, factor=factor)):
        tiers["fast"] = fast
    return {**standard, "tiers": tiers} if standard and tiers else standard


def refresh(table: dict[str, Entry], entries: dict[str, Entry]) -> None:
    """Replaces the rates in `table` with those of LiteLLM's `entries`."""
    # Google's own API is listed under `gemini/`. It comes last, and so wins over Vertex.
    for key, entry in sorted(entries.items(), key=lambda item: "/" in item[0]):
        name = key.removeprefix("gemini/")
        wanted = entry.get("litellm_provider") in PROVIDERS and not NOT_FOR_CODE.search(name)
        if wanted and entry.get("mode") in ("chat", "responses") and (new := model(entry)):
            long = table.get(name, {}).get("long_context")
            if long and name.startswith(KEEPS_LONG_CONTEXT):
                new.setdefault("long_context", long)
            table[name] = new


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("wheel", type=Path, help="a wheel of the litellm package")
    wheel: Path = parser.parse_args().wheel
    table: dict[str, Entry] = json.loads(TABLE.read_text())["rates"] if TABLE.exists() else {}
    with zipfile.ZipFile(wheel) as archive:
        refresh(table, json.loads(archive.read(SOURCE)))
    head = {
        "date": datetime.date.today().isoformat(),
        "source": f"LiteLLM {wheel.name.split('-')[1]}",
        "unit": "USD per million tokens",
    }
    # One model to a line, so that a refresh reads well as a diff.
    lines = [f"  {json.dumps(name)}: {json.dumps(table[name])}" for name in sorted(table)]
    TABLE.write_text(json.dumps(head)[:-1] + ', "rates": {\n' + ",\n".join(lines) + "\n}}\n")
    print(f"{TABLE}: {len(table)} models")


if __name__ == "__main__":
    main()
