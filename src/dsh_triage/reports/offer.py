"""A planned change, as the command line and the explorer both put it to the user."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

from dsh_triage.render.styles import Block, Style
from dsh_triage.schema.values import Object
from dsh_triage.store.home import Store
from dsh_triage.system.locks import lock_warning
from dsh_triage.text import safe_line


@dataclass(frozen=True, slots=True)
class Offer:
    """It pickles, so its functions are `partial`s of plain ones.

    `apply` gives the record's folder, unless it keeps none. It is None for what cannot be done, or not without the flag
    that it `waits_for`.
    `verb` names the yes, `done` says that it was done, and `loss` is the sentence to read first, if anything is lost.
    """

    blocks: list[Block]
    as_json: Callable[[], Object]
    apply: Callable[[], Path | None] | None
    verb: str
    done: str
    sessions: tuple[str, ...] = ()
    loss: str = ""
    waits_for: Literal["allow-loss", "force"] | None = None

    def in_store(self, store: Store | None) -> "Offer":
        """With a warning, if DSH's lock does not reach there."""
        warning = lock_warning(store.whole_root) if store and (self.apply or self.waits_for) else None
        if warning is None:
            return self
        blocks = [*self.blocks, line(f"  ! {warning}", Style.WARNING)]
        return replace(self, blocks=blocks, as_json=partial(_with_warning, self.as_json, warning))


def line(text: str, style: Style = Style.PLAIN) -> Block:
    return Block(safe_line(text), style)


def as_text(blocks: list[Block]) -> str:
    return "\n".join(block.text for block in blocks)


def _with_warning(as_json: Callable[[], Object], warning: str) -> Object:
    return {**as_json(), "lockWarning": warning}
