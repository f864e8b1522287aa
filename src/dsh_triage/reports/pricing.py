"""Where the prices come from, and which are missing."""

from collections.abc import Collection

from dsh_triage.analysis.list_prices import LIST_MONTH
from dsh_triage.conversation.pricing import Pricing
from dsh_triage.language import tr
from dsh_triage.schema.values import Object
from dsh_triage.settings import settings_path
from dsh_triage.text import safe_line, short_path

_MODELS_NAMED = 4


def list_price_words(pricing: Pricing) -> str:
    return tr(
        "At list prices of {month} or later (genai-prices {release}). A relay or a plan may charge otherwise.",
        month=LIST_MONTH,
        release=pricing.list_release,
    )


def _unpriced_words(models: Collection[str]) -> str:
    names = [safe_line(model, 60) for model in sorted(models)]
    listed, more = ", ".join(names[:_MODELS_NAMED]), len(names) - _MODELS_NAMED
    if more > 0:
        listed = tr("{models} and {count} more", models=listed, count=more)
    return tr("No price for {models}: add [prices] to {path}", models=listed, path=short_path(settings_path()))


def price_notes(pricing: Pricing, unpriced: Collection[str]) -> list[str]:
    notes = [list_price_words(pricing)] if pricing.listed else []
    if unpriced:
        notes.append(_unpriced_words(unpriced))
    if unpriced and not pricing.takes_list_prices:
        notes.append(tr("List prices are in dollars, so they are not added to yours in {sign}.", sign=pricing.currency))
    return notes


def pricing_json(pricing: Pricing) -> Object:
    models = sorted({model for _, model in pricing.listed})
    listed = {"source": f"genai-prices {pricing.list_release}", "notBefore": LIST_MONTH, "models": models}
    return {"currency": pricing.currency} | ({"listPrices": listed} if models else {})
