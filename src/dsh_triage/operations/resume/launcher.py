"""Which DSH to start, and how."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dsh_triage.dsh import choice
from dsh_triage.dsh.program import find_dsh
from dsh_triage.language import tr

if TYPE_CHECKING:
    from deepseek_harness import DeepSeekHarness

SDK_MISSING = tr("resuming needs DeepSeek's SDK. Install it with: pip install 'dsh-triage[resume]'")
_START_SECONDS = 120
_SHUTDOWN_SECONDS = 8


def has_sdk() -> bool:
    return find_spec("deepseek_harness") is not None


@dataclass(frozen=True, slots=True)
class Launcher:
    """With no `dsh_bin`, the runtime that comes with the SDK. The profile must serve the SDK."""

    dsh_bin: str | Path | None = None
    profile: str = "sdk"

    def for_home(self, home: Path) -> "Launcher":
        """With the user's own DSH, if none was named and the SDK can start that: it takes one program."""
        found = find_dsh(home) if self.dsh_bin is None else None
        can_start = found and found.has_profiles and not found.environment and shutil.which(found.path)
        return replace(self, dsh_bin=found.path) if found and can_start else self

    def executable(self) -> str | None:
        return None if self.dsh_bin is None else choice.executable(self.dsh_bin)

    @contextmanager
    def prepared(self, patch: list[Any], **options: Any) -> Iterator["DeepSeekHarness"]:
        """A DSH that is yet to be started. However the block ends, it is shut down in good order."""
        from deepseek_harness import DeepSeekHarness

        with tempfile.TemporaryDirectory(prefix="dsh-triage-") as scratch:
            patch_file = Path(scratch, "resume.yml")
            patch_file.write_text(json.dumps(patch), encoding="utf-8")
            dsh = DeepSeekHarness(
                dsh_bin=self.executable(),
                profile=self.profile,
                patches=(str(patch_file),),
                initialize_timeout_seconds=_START_SECONDS,
                shutdown_timeout_seconds=_SHUTDOWN_SECONDS,
                **options,
            )
            try:
                yield dsh
            finally:
                dsh.close()
