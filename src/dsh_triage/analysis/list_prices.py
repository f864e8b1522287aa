"""List prices, from the copy that `genai-prices` ships. It takes long to import, so its answers are cached."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from dsh_triage.analysis.cache import Cache
from dsh_triage.conversation.pricing import ListPrice, Pricing, Tiers
from dsh_triage.conversation.usage import Spent
from dsh_triage.settings import Price, Prices
from dsh_triage.system.stamps import stamp_of

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

LIST_MONTH = "2026-12"
"""That of the oldest release that pyproject.toml allows. The list itself has no date."""

_ENTRY = "prices"
_LOCAL_PROVIDERS = ("ollama", "lmstudio", "lm-studio", "llama.cpp", "llamacpp", "llama-cpp", "vllm")
_USUAL_HOUR = 12

ProviderModel = tuple[str, str]


def unpriced_models(own: Prices, spent: Iterable[Spent]) -> set[ProviderModel]:
    """Those to look up."""
    models = {(each.provider, each.model) for each in spent} if Pricing(own).takes_list_prices else set()
    return {(provider, model) for provider, model in models if model and not own.of(provider, model)}


def pricing_for(own: Prices, spent: Iterable[Spent], use_cache: bool = False) -> Pricing:
    return pricing_of_models(own, unpriced_models(own, spent), use_cache)


def pricing_of_models(own: Prices, models: set[ProviderModel], use_cache: bool) -> Pricing:
    if not models:
        return Pricing(own)
    cache, proof = Cache(None) if use_cache else None, _installation()
    known: dict[ProviderModel, ListPrice | None]
    release, known = (cache and cache.load_named(_ENTRY, proof)) or ("", {})
    if missing := models - known.keys():
        from genai_prices import __version__ as release

        known |= {each: _look_up(*each) for each in missing}
        if cache:
            cache.store_named(_ENTRY, proof, (release, known))
    return Pricing(own, {each: price for each in models if (price := known[each])}, release)


def _installation() -> bytes:
    spec = find_spec("genai_prices")
    assert spec and spec.origin
    return ascii((spec.origin, stamp_of(Path(spec.origin).with_name("data.py")))).encode()


def _look_up(provider: str, model: str) -> ListPrice | None:
    """The provider's own price if it is listed, else that of the model's maker."""
    from genai_prices.data_snapshot import get_snapshot

    if provider.lower().startswith(_LOCAL_PROVIDERS):
        return None
    # A tag, as in `:free` or `:7b`, says that it is not the maker who serves it.
    makers = [] if ":" in model else [(None, model.rpartition("/")[2])]
    for seller, name in [(provider or None, model), *makers]:
        with suppress(LookupError):
            return _over_time(get_snapshot().find_provider_model(name, None, seller, None)[1])
    return None


def _over_time(model: "ModelInfo") -> ListPrice:
    def at(day: date, hour: int = _USUAL_HOUR) -> Tiers:
        return _tiers(model.get_prices(datetime.combine(day, time(hour), UTC)))

    constraints = [each.constraint for each in model.prices] if isinstance(model.prices, list) else []
    days = sorted({date(1970, 1, 1), *filter(None, (getattr(each, "start_date", None) for each in constraints))})
    inputs = [at(days[-1], hour)[0][1].input for hour in range(24)]
    usual = inputs[_USUAL_HOUR]
    return ListPrice(
        tuple(round(datetime.combine(day, time(), UTC).timestamp() * 1000) for day in days),
        tuple(map(at, days)),
        {hour: price / usual for hour, price in enumerate(inputs) if price > usual > 0},
    )


def _tiers(listed: "ModelPrice") -> Tiers:
    from genai_prices.types import TieredPrices

    cached = (listed.cache_read_mtok, listed.cache_write_mtok)
    rates = (listed.input_mtok, *(listed.input_mtok if rate is None else rate for rate in cached), listed.output_mtok)
    steps = [
        {0: rate.base} | {tier.start: tier.price for tier in rate.tiers}
        if isinstance(rate, TieredPrices)
        else {0: rate}
        for rate in rates
    ]
    return tuple(
        (least, Price(*(float(each[max(start for start in each if start <= least)] or 0) for each in steps)))
        for least in sorted(set().union(*steps))
    )
