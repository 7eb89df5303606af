"""Takes the figures of genai-prices for the built-in table, or prices calls with its calculator."""

import dataclasses
import datetime
import decimal
import importlib.metadata
import json
import pathlib
import random
import sys

import genai_prices
from genai_prices import data, types

FIELDS = {
    types.Provider: ["id", "model_match", "provider_match", "fallback_model_providers"],
    types.ModelInfo: ["id", "match", "prices", "price_variants"],
}
compact = json.JSONEncoder(separators=(",", ":")).encode


def plain(value):
    """Returns JSON that has the figures and the matches, and no prose."""
    if isinstance(value, types.ModelPrice):
        return {key: plain(rate) for key, rate in vars(value).items() if rate is not None}
    if dataclasses.is_dataclass(value):
        names = FIELDS.get(type(value)) or [field.name for field in dataclasses.fields(value)]
        return {name.rstrip("_"): plain(getattr(value, name)) for name in names if getattr(value, name) is not None}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return float(value) if isinstance(value, decimal.Decimal) else value


def entry(model: types.ModelInfo) -> dict:
    """A model with no rates may be free, or be billed in another way. Only its name tells."""
    figures = plain(model)
    if not figures["prices"] and model.id.endswith(":free"):
        figures["prices"] = {"input_mtok": 0, "output_mtok": 0}
    return figures


def lines(items) -> str:
    return "[\n" + ",\n".join(compact(item) for item in items) + "]"


def table():
    folder = pathlib.Path("price/builtin")
    for old in folder.glob("*.json"):
        old.unlink()
    for p in data.providers:
        (folder / f"{p.id}.json").write_text(lines(entry(m) for m in p.models) + "\n")
    source = f"genai-prices {importlib.metadata.version('genai-prices')}, (c) Pydantic Services Inc., MIT License"
    providers = lines(plain(p) for p in data.providers)
    index = f'{{"source":"{source}","date":"{datetime.date.today()}","providers":{providers}}}\n'
    (folder / "providers.json").write_text(index)


TEXT = {"input_tokens": 9000, "output_tokens": 700}
KINDS = {
    "text": {},
    "long": {"input_tokens": 400_000, "cache_read_tokens": 50_000},
    "cache": {"cache_read_tokens": 3000, "cache_write_tokens": 2000, "output_reasoning_tokens": 300},
    "hour": {"cache_write_tokens": 2000, "cache_write_1h_tokens": 1500},
    "audio in": {"input_audio_tokens": 4000},
    "audio out": {"output_audio_tokens": 500},
    "cached audio": {"input_audio_tokens": 4000, "cache_read_tokens": 3000, "cache_audio_read_tokens": 2500},
    "image in": {"input_image_tokens": 4000},
    "image out": {"output_image_tokens": 500},
    "cached image": {"input_image_tokens": 4000, "cache_read_tokens": 3000, "cache_image_read_tokens": 2500},
    "video in": {"input_video_tokens": 4000},
    "video out": {"output_video_tokens": 500},
    "web search": {"web_searches": 3},
    "file search": {"storage_searches": 2},
}
TIERS = [{}, {"processing": "batch"}, {"speed": "fast"}]
TIERS += [{"service_tier": tier} for tier in ("flex", "priority", "fast", "ultrafast")]


def names(clause) -> list[str]:
    """Returns the texts of a match, each of which may be a name of its model."""
    figures = plain(clause)
    parts = getattr(clause, "or_", None) or getattr(clause, "and_", [])
    texts = [figures[key] for key in ("equals", "starts_with", "contains", "ends_with") if key in figures]
    return texts + [name for part in parts for name in names(part)]


def calls():
    """Prints every entry at every tier and kind of token, today and at a random time."""
    chance = random.Random(1)
    today = datetime.datetime.now(datetime.UTC)
    for p in data.providers:
        for m in p.models:
            name = next((n for n in [m.id, *names(m.match)] if p.find_model(n) is m), m.id)
            prices = m.get_prices(today)
            by_token = any(key.endswith("_mtok") and rate is not None for key, rate in vars(prices).items())
            past = datetime.datetime(2025, 1, 1, tzinfo=datetime.UTC) + datetime.timedelta(seconds=chance.randrange(65_000_000))
            tiers = TIERS if m.price_variants else TIERS[:2]
            cases = [(today, tier, kind) for tier in tiers for kind in KINDS] + [(past, {}, "long"), (past, {}, "cache")]
            for at, tier, kind in cases:
                usage = TEXT | ({} if prices.output_mtok is not None else {"output_tokens": 0}) | KINDS[kind]
                try:
                    cost = genai_prices.calc_price(
                        types.Usage(**usage), name, provider_id=p.id, genai_request_timestamp=at, price_context=tier
                    )
                except (ValueError, LookupError):  # it refuses parts that exceed their whole, and names that it lacks
                    continue
                has_tier = not tier or any(v.when == tier for v in m.price_variants or ())
                call = {"provider": p.id, "model": name, "at": at.isoformat(), "usd": float(cost.total_price)}
                facts = {"kind": kind, "by_token": by_token, "has_tier": has_tier}
                print(json.dumps(call | facts | tier | usage))


if __name__ == "__main__":
    {"table": table, "calls": calls}[sys.argv[1]]()
