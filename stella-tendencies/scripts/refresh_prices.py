#!/usr/bin/env python3
"""Rewrites data/prices.json from a wheel of LiteLLM, which is read and never installed.

    pip download --no-deps litellm
    stella-tendencies/scripts/refresh_prices.py litellm-*.whl

LiteLLM drops a model once it is retired, but old sessions still name it. So a model that the
wheel lacks keeps the rates that the table had for it. It drops retired tiers and long-context rates
too, and these are kept while the model's standard rates stay the same.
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
# The providers whose models are listed under their bare names.
BARE = {"anthropic", "openai", "gemini", "vertex_ai-language-models"}
BEDROCK = {"bedrock", "bedrock_converse"}
# The makers whose models are listed under a prefix, as in src/prices/names.rs.
MAKERS = {"zai", "moonshot", "minimax", "deepseek", "xai", "dashscope", "mistral"}
RESELLERS = {"openrouter", "vertex_ai-anthropic_models"}
TIERS = {"batch": "_batches", "flex": "_flex", "priority": "_priority", "ultrafast": "_ultrafast"}
KINDS = {
    "input": "input_cost_per_token",
    "cache_read": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
    "cache_write_1h": "cache_creation_input_token_cost_above_1hr",
    "output": "output_cost_per_token",
}
NOT_FOR_CODE = re.compile(r"audio|tts|image|live|realtime|robotics|lyria|voxtral|^ft:")
CODING_ON_BEDROCK = re.compile(r"anthropic\.claude|openai|qwen|deepseek|minimax|moonshot|zai|xai")
# Anthropic has one fee for every model, which LiteLLM lists for only some.
ANTHROPIC_SEARCH_USD = 0.01

Entry = dict[str, Any]


def rates(entry: Entry, suffix: str, factor: float) -> Entry | None:
    """The rates whose keys end in `suffix`, per million tokens, if input and output have one."""
    found = {
        kind: round(entry[key + suffix] * factor * 1e6, 6)
        for kind, key in KINDS.items()
        if entry.get(key + suffix, 0) > 0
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
    bands: list[tuple[int, Entry | None]] = []
    for key in entry:
        if band := re.fullmatch(r"input_cost_per_token(_above_(\d+)k_tokens)", key):
            bands.append((int(band[2]) * 1000, rates(entry, band[1] + tier, factor)))
    if ranges := entry.get("tiered_pricing"):
        (_, found), *bands = [(int(it["range"][0]), rates(it, tier, factor)) for it in ranges]
    last = found
    for above, long in sorted(bands, key=lambda band: band[0]):
        if last and long:
            last["long_context"] = {"above": above, **long}
            last = last["long_context"]
    return found


def model(entry: Entry) -> Entry | None:
    """A model's standard rates, with its other tiers, its fees and its context window."""
    standard = card(entry)
    # Elsewhere a rate of 0 means that LiteLLM does not know it.
    if entry["litellm_provider"] == "zai" and entry.get("output_cost_per_token") == 0:
        standard = {"input": 0, "output": 0}
    if not standard:
        return None
    specific = entry.get("provider_specific_entry", {})
    tiers = {name: found for name, suffix in TIERS.items() if (found := card(entry, suffix))}
    if "fast" in specific and (fast := card(entry, factor=specific["fast"])):
        tiers["fast"] = fast
    uplift = "regional_processing_uplift_multiplier_"
    factors = {name: specific.get(name, entry.get(uplift + name)) for name in ("us", "eu")}
    fees = entry.get("search_context_cost_per_query", {})
    extras = {
        "tiers": tiers,
        "regions": {name: factor for name, factor in factors.items() if factor},
        "web_search": fees.get("search_context_size_medium"),
        "context_window": int(entry.get("max_input_tokens", 0)),
    }
    return standard | {key: value for key, value in extras.items() if value}


def name_of(key: str, entry: Entry) -> str | None:
    """The name under which the table lists one of LiteLLM's entries, if it does."""
    provider, name = entry.get("litellm_provider"), key.removeprefix("gemini/")
    if entry.get("mode") not in ("chat", "responses") or NOT_FOR_CODE.search(name):
        return None
    if provider in MAKERS:
        return name.lower()
    is_bare = provider in BARE or (provider in BEDROCK and CODING_ON_BEDROCK.search(name))
    return name if provider in RESELLERS or (is_bare and "/" not in name) else None


def with_retired(new: Entry, old: Entry) -> Entry:
    """`new`, with what only `old` has, unless the model's price has changed since."""
    if any(new[kind] != old.get(kind) for kind in ("input", "output")):
        return new
    kept = {key: old[key] for key in ("long_context", "web_search") if key in old}
    if tiers := old.get("tiers", {}) | new.get("tiers", {}):
        new = new | {"tiers": tiers}
    return new | {key: value for key, value in kept.items() if key not in new}


def refresh(table: dict[str, Entry], entries: dict[str, Entry]) -> None:
    """Replaces the rates in `table` with those of LiteLLM's `entries`."""
    # Google's own API is listed under `gemini/`. It comes last, and so wins over Vertex.
    fresh: dict[str, Entry] = {}
    for key, entry in sorted(entries.items(), key=lambda item: "/" in item[0]):
        if (name := name_of(key, entry)) and (new := model(entry)):
            fresh[name] = new
    for name, new in fresh.items():
        table[name] = with_retired(new, table.get(name, {}))
    for name in list(table):
        if "claude" in name:
            table[name].setdefault("web_search", ANTHROPIC_SEARCH_USD)
        # OpenRouter passes these makers' prices on, and LiteLLM's copies often lack cache rates.
        routed = re.fullmatch(r"openrouter/(anthropic|openai|google)/(.*)", name)
        if routed and {routed[2], routed[2].replace(".", "-")} & table.keys():
            del table[name]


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
