"""Text for people, in their language. Every such text passes through `tr` or `trn`, whole and with named fields."""

import gettext
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Self

VARIABLE = "DSH_TRIAGE_LANG"
"""Holds the language of this process, and so of the workers that it starts."""

DOMAIN = "dsh_triage"
LOCALE_FOLDER = Path(__file__).parent / "locale"


class Translated(str):
    """A text that still knows its English, which is what manifests and logs get."""

    __slots__ = ("english",)
    english: str

    @classmethod
    def of(cls, text: str, english: str) -> Self:
        translated = cls(text)
        translated.english = english
        return translated


def language_for(tag: str) -> str:
    """The nearest of ours to a tag such as `zh-Hans` or `de_DE.UTF-8`."""
    return "zh_CN" if tag.lower().startswith("zh") else "en"


def language() -> str:
    """`en` or `zh_CN`. It is fixed before any text is made, since tables are translated on import."""
    return os.environ.get(VARIABLE, "en")


@contextmanager
def speaking(name: str) -> Iterator[None]:
    """For text that is written out in several languages. Tables that were translated on import stay as they are."""
    before = language()
    os.environ[VARIABLE] = name
    try:
        yield
    finally:
        os.environ[VARIABLE] = before


@cache
def _catalogue(name: str) -> gettext.NullTranslations:
    return gettext.translation(DOMAIN, LOCALE_FOLDER, [name], fallback=True)


def _filled(template: str, english_template: str, fields: dict[str, object]) -> str:
    text = template.format_map(fields)
    if template is english_template and Translated not in map(type, fields.values()):
        return text
    in_english = english_template.format_map(
        {name: value.english if isinstance(value, Translated) else value for name, value in fields.items()}
    )
    return text if text == in_english else Translated.of(text, in_english)


def tr(template: str, /, **fields: object) -> str:
    """`tr("No session is called {name}.", name=name)`. The template is a literal, so that it can be extracted."""
    return _filled(_catalogue(language()).gettext(template), template, fields)


def trn(one: str, many: str, count: int, /, **fields: object) -> str:
    """`trn("{count} session is fine.", "{count} sessions are fine.", n)`. `{count}` has thousands separators."""
    template = _catalogue(language()).ngettext(one, many, count)
    return _filled(template, one if count == 1 else many, {"count": f"{count:,}", **fields})


def listed(parts: Sequence[str], separator: str) -> str:
    """Like `separator.join(parts)`, but the result still knows its English."""
    return Translated.of(separator.join(parts), english(separator).join(map(english, parts)))


def english(text: str) -> str:
    """A result of `tr` or `trn` as it reads in English. Any other text is returned as it is."""
    return text.english if isinstance(text, Translated) else text
