"""Takes the figures of genai-prices for the built-in table, or prices random calls with its calculator."""

import dataclasses
import datetime
import decimal
import importlib.metadata
import json
import random
import sys

import genai_prices
from genai_prices import data, types

MAIN = ["anthropic", "aws", "azure", "cohere", "deepseek", "google", "groq", "mistral", "openai", "perplexity", "x-ai"]
RATES = {
    *("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok"),
    *("input_audio_mtok", "output_audio_mtok", "output_reasoning_mtok", "requests_kcount"),
}
FIELDS = {
    types.Provider: ["id", "model_match", "provider_match", "fallback_model_providers"],
    types.ModelInfo: ["id", "match", "prices"],
}


def plain(value):
    """Returns JSON that has the figures and the matches, and no prose."""
    if isinstance(value, types.ModelPrice):
        return {key: plain(rate) for key, rate in vars(value).items() if key in RATES and rate is not None}
    if dataclasses.is_dataclass(value):
        names = FIELDS.get(type(value)) or [field.name for field in dataclasses.fields(value)]
        return {name.rstrip("_"): plain(getattr(value, name)) for name in names if getattr(value, name) is not None}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return float(value) if isinstance(value, decimal.Decimal) else value


def table():
    """The other providers are listed with no models, so that their calls stay unpriced."""
    compact = json.JSONEncoder(separators=(",", ":")).encode
    providers = [
        compact(plain(p))[:-1] + ',"models":[' + ",".join("\n" + compact(plain(m)) for m in models) + "]}"
        for p in data.providers
        for models in [p.models if p.id in MAIN else []]
    ]
    source = f"genai-prices {importlib.metadata.version('genai-prices')}, (c) Pydantic Services Inc., MIT License"
    print(f'{{"source":"{source}","date":"{datetime.date.today()}","providers":[')
    print(",\n".join(providers) + "]}")


def has_token_rates(prices: types.ModelPrice) -> bool:
    return prices.input_mtok is not None and prices.output_mtok is not None


def calls():
    chance = random.Random(1)
    models = [(p, m) for p in data.providers if p.id in MAIN for m in p.models if m.is_match(m.id)]
    varied = [(p, m) for p, m in models if isinstance(m.prices, list) or "tiers" in json.dumps(plain(m))]
    count = 0
    while count < 1000:
        provider, model = chance.choice(chance.choice([models, varied]))
        at = datetime.datetime(2025, 1, 1, tzinfo=datetime.UTC) + datetime.timedelta(seconds=chance.randrange(65_000_000))
        size = chance.choice([chance.randrange(1, 5000), chance.randrange(1, 600_000), 200_000, 200_001, 272_001])
        read = chance.choice([0, chance.randrange(size)])
        write = chance.choice([0, chance.randrange(size - read)])
        output = chance.randrange(1, 8000)
        usage = {
            "input_tokens": size,
            "output_tokens": output,
            "cache_read_tokens": read,
            "cache_write_tokens": write,
            "cache_write_1h_tokens": chance.choice([0, chance.randint(0, write)]),
            "output_reasoning_tokens": chance.choice([0, chance.randrange(output)]),
        }
        cost = genai_prices.calc_price(
            types.Usage(**usage), model.id, provider_id=provider.id, genai_request_timestamp=at
        )
        # The calculator takes tokens that have no rate to be free, where we call them unpriced.
        if has_token_rates(cost.model_price) and any(cost.model is m for p, m in models):
            count += 1
            call = {"provider": provider.id, "model": model.id, "at": at.isoformat(), "usd": float(cost.total_price)}
            print(json.dumps(call | usage))


if __name__ == "__main__":
    {"table": table, "calls": calls}[sys.argv[1]]()
