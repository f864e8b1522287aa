"""Where a request goes: the provider, the model and the reasoning effort."""

from typing import NamedTuple

from dsh_triage.schema.values import Object, as_string


class Route(NamedTuple):
    """What a log does not say is empty."""

    provider: str = ""
    model: str = ""
    effort: str = ""

    @property
    def is_deepseek(self) -> bool:
        """Whether DSH's own Messages adapter builds the request. Every other provider goes through pi-ai."""
        return self.provider in ("deepseek-official", "deepseek-account")

    @property
    def thinks(self) -> bool:
        return self.effort not in ("", "off")

    def has_model_of(self, other: "Route") -> bool:
        return (self.provider, self.model) == (other.provider, other.model)


def route_in(config: Object) -> Route:
    """Of a request's config, or of a `model/selection`."""
    return Route(*(as_string(config.get(key)) for key in ("provider", "model", "reasoningEffort")))
