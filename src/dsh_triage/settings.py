"""The user's settings file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, NamedTuple

from dsh_triage.errors import TriageError
from dsh_triage.language import tr

FORMAT_VERSION = 1
_KEYS = ("version", "theme", "keys", "thresholds", "currency", "prices", "dsh_bin", "lang")
LANGUAGES = ("en", "zh")
_MAX_FILE_BYTES = 2**20
_UNBOUNDED = 10**9


@dataclass(frozen=True, slots=True)
class LogScope:
    """The part of a log to look at. Ends are included, None is open, and times are epoch milliseconds."""

    first_turn: int | None = None
    last_turn: int | None = None
    since: int | None = None
    until: int | None = None


def _threshold(default: float, meaning: str, least: float = 2, most: float = _UNBOUNDED) -> Any:
    return field(default=default, metadata={"meaning": meaning, "least": least, "most": most})


@dataclass(frozen=True, slots=True, kw_only=True)
class Thresholds:
    """When repeated work counts as a detour, and in which part of a log."""

    repeat_calls: int = _threshold(3, "identical calls that make a retry-storm")
    failed_attempts: int = _threshold(3, "differing failed attempts that make an error-streak")
    cycle_rounds: int = _threshold(3, "rounds of a cycle that make an oscillation")
    cycle_length: int = _threshold(12, "calls in the longest cycle that is looked for", most=20)
    reverts: int = _threshold(2, "returns of a file to an earlier state that make an oscillation", least=1)
    rereads: int = _threshold(3, "reads of lines already in context that make a redundant-read", least=1)
    loop_sentences: int = _threshold(30, "sentences in the shortest output-loop")
    loop_distinct_share: float = _threshold(0.1, "largest share of distinct sentences in an output-loop", 0.001, 0.9)
    provider_retries: int = _threshold(3, "retries in one step that make a provider-retry", least=1)
    failed_turns: int = _threshold(2, "turns in a row with one error code that make a provider-retry", least=1)
    compactions: int = _threshold(3, "compactions in a row that make a compaction-thrash")
    refill_steps: int = _threshold(5, "steps within which a compacted context counts as refilled", least=0)
    bloat_results: int = _threshold(2, "large results that make a context-bloat", least=1)
    bloat_characters: int = _threshold(30_000, "characters above which a result is large", least=100)
    bloat_steps: int = _threshold(5, "steps for which a large result must stay in context", least=1)
    recurring_failures: int = _threshold(5, "failures with one error, whatever lies between, that make an error-streak")
    stalled_checks: int = _threshold(5, "runs of a check with one result, despite edits, that make a stall")
    empty_searches: int = _threshold(8, "searches in a row that find nothing and make a stall")
    cache_miss_tokens: int = _threshold(2000, "tokens that a request must pay for again to be a cache-miss", least=1)
    siblings: int = _threshold(2, "sub-agents of one parent that must fail alike to make a sibling-failure")
    silent_minutes: int = _threshold(10, "minutes of waiting with no news that make a stall", least=1)
    silent_polls: int = _threshold(15, "commands with one answer, and sleeps between them, that make a stall", least=3)
    idle_rounds: int = _threshold(5, "goal rounds in a row with no work that make a stall")
    capped_turns: int = _threshold(3, "turns in a row that only reason up to the output limit and make a stall")
    trap_sessions: int = _threshold(3, "sessions that must meet one failure for it to be reported")
    scope: LogScope = LogScope()

    def changed(self, values: Mapping[str, object]) -> "Thresholds":
        """A copy with these values. Raises TriageError, which names a wrong key or value."""
        checked: dict[str, Any] = {}
        for key, value in values.items():
            known = THRESHOLDS.get(key.replace("-", "_"))
            if known is None:
                raise TriageError(
                    tr(
                        "unknown threshold {key}; the thresholds are {thresholds}",
                        key=key,
                        thresholds=", ".join(THRESHOLDS),
                    )
                )
            least, most = known.metadata["least"], known.metadata["most"]
            if not isinstance(value, int | float) or type(value) not in (int, known.type) or not least <= value <= most:
                limits = {"key": key, "least": least, "most": most, "value": value}
                raise TriageError(
                    tr("the threshold {key} must be a whole number from {least} to {most:,}, not {value!r}", **limits)
                    if known.type is int
                    else tr("the threshold {key} must be a number from {least} to {most:,}, not {value!r}", **limits)
                )
            checked[known.name] = value
        return replace(self, **checked)


THRESHOLDS = {known.name: known for known in fields(Thresholds) if known.metadata}


def thresholds_markdown() -> str:
    """The table that ends docs/reference/thresholds.md."""
    rows = ["| Name | Default | Range | Meaning |", "|---|---|---|---|"]
    for name, known in THRESHOLDS.items():
        least, most, meaning = (known.metadata[key] for key in ("least", "most", "meaning"))
        allowed = f"{least} or more" if most == _UNBOUNDED else f"{least} to {most}"
        rows.append(f"| `{name}` | {known.default} | {allowed} | {meaning.capitalize()} |")
    return "\n".join(rows)


class Price(NamedTuple):
    """For a million tokens."""

    input: float
    cache_read: float
    cache_write: float
    output: float


@dataclass(frozen=True, slots=True)
class Prices:
    by_model: Mapping[str, Price] = field(default_factory=dict)
    currency: str = "$"

    def of(self, provider: str, model: str) -> Price | None:
        return self.by_model.get(f"{provider}/{model}") or self.by_model.get(model)


@dataclass(frozen=True, slots=True)
class Settings:
    thresholds: Thresholds = Thresholds()
    theme: str | None = None
    keys: Mapping[str, str] = field(default_factory=dict)
    """From an action of the explorer to its keys, with commas between them. The explorer checks the names."""
    prices: Prices = field(default_factory=Prices)
    dsh_bin: str | None = None
    lang: str | None = None


def settings_path() -> Path:
    from platformdirs import user_config_path

    return user_config_path("dsh-triage", appauthor=False) / "settings.toml"


def load_settings(path: Path | None = None) -> Settings:
    """The user's settings, or the defaults if there is no file. Raises TriageError."""
    path = path or settings_path()
    try:
        if path.stat().st_size > _MAX_FILE_BYTES or not path.is_file():
            raise TriageError(tr("it must be a regular file of at most 1 MiB"))
        import tomllib  # slow to import, and most users have no settings

        return _settings_from(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (FileNotFoundError, NotADirectoryError):
        return Settings()
    except UnicodeDecodeError:
        raise TriageError(tr("{path}: the settings must be saved as UTF-8", path=path)) from None
    except OSError as error:
        raise TriageError(tr("cannot read {path}: {reason}", path=path, reason=error.strerror or error)) from None
    except (TriageError, ValueError, RecursionError) as error:
        raise TriageError(f"{path}: {error}") from None


def _settings_from(document: Mapping[str, object]) -> Settings:
    version = document.get("version", FORMAT_VERSION)
    if type(version) is not int or version != FORMAT_VERSION:
        raise TriageError(
            tr(
                "version is {version!r}, but this release reads settings of version {format_version}",
                version=version,
                format_version=FORMAT_VERSION,
            )
        )
    for key in document:
        if key not in _KEYS:
            if key in THRESHOLDS:
                raise TriageError(tr("unknown key {key}; it belongs under [thresholds]", key=key))
            raise TriageError(tr("unknown key {key}; the keys are {keys}", key=key, keys=", ".join(_KEYS)))
    theme = document.get("theme")
    if theme is not None and not isinstance(theme, str):
        raise TriageError(tr("theme must be a name in quotes, not {theme!r}", theme=theme))
    keys = {action: _key_list(action, value) for action, value in _table(document, "keys").items()}
    currency = document.get("currency", "$")
    if not isinstance(currency, str) or len(currency) > 4 or not currency.isprintable():
        raise TriageError(
            tr("currency must be a sign of up to 4 characters in quotes, not {currency!r}", currency=currency)
        )
    prices = Prices({model: _price(model, value) for model, value in _table(document, "prices").items()}, currency)
    dsh_bin = document.get("dsh_bin")
    if dsh_bin is not None and not isinstance(dsh_bin, str):
        raise TriageError(tr("dsh_bin must be a path in quotes, not {value!r}", value=dsh_bin))
    lang = next((each for each in LANGUAGES if each == document.get("lang")), None)
    if "lang" in document and lang is None:
        raise TriageError(tr('lang must be "en" or "zh", not {value!r}', value=document["lang"]))
    return Settings(Thresholds().changed(_table(document, "thresholds")), theme, keys, prices, dsh_bin, lang)


def _price(model: str, given: object) -> Price:
    if not isinstance(given, dict) or not {"input", "output"} <= given.keys() <= set(Price._fields):
        raise TriageError(
            tr(
                "the prices of {model} must be input and output, and may be cache_read and cache_write. "
                'Write them under [prices."MODEL"], with the quotes',
                model=model,
            )
        )
    for key, value in given.items():
        if type(value) not in (int, float) or not 0 <= value <= _UNBOUNDED:
            raise TriageError(
                tr(
                    "the price {key} of {model} must be a number, 0 or more, not {value!r}",
                    key=key,
                    model=model,
                    value=value,
                )
            )
    return Price(*(given[key if key in given else "input"] for key in Price._fields))


def _table(document: Mapping[str, object], name: str) -> Mapping[str, object]:
    table = document.get(name, {})
    if not isinstance(table, dict):
        raise TriageError(tr("{name} must be a table, written [{name}], not {table!r}", name=name, table=table))
    return table


def _key_list(action: str, value: object) -> str:
    keys = value if isinstance(value, list) else [value]
    if not keys or not all(isinstance(key, str) and key.strip() for key in keys):
        raise TriageError(
            tr("keys.{action} must be a key in quotes, or a list of them, not {value!r}", action=action, value=value)
        )
    return ",".join(map(str, keys))


if __name__ == "__main__":
    print(thresholds_markdown())
