"""What the explorer is handed when it starts."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dsh_triage.settings import Settings
from dsh_triage.store.targets import Selection
from dsh_triage.tui.work.jobs import JobServer


@dataclass(frozen=True, slots=True)
class ExplorerSetup:
    selection: Selection
    jobs: JobServer
    settings: Settings = field(default_factory=Settings)
    all_generations: bool = False
    use_cache: bool = False
    is_demo: bool = False
    dsh_bin: str | None = None
    profile: str = "sdk"
    looked_in: Sequence[Path] = ()
    """The session roots that were tried, if there is none."""
    clock: Callable[[], float] = time.time
