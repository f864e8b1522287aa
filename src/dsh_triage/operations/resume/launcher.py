"""Which DSH to start, and how."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dsh_triage.errors import TriageError

if TYPE_CHECKING:
    from deepseek_harness import DeepSeekHarness

SDK_MISSING = "resuming needs DeepSeek's SDK. Install it with: pip install 'dsh-triage[resume]'"
_START_SECONDS = 120
_SHUTDOWN_SECONDS = 8


def has_sdk() -> bool:
    return find_spec("deepseek_harness") is not None


@dataclass(frozen=True, slots=True)
class Launcher:
    """With no `dsh_bin`, the runtime that comes with the SDK. The profile must serve the SDK."""

    dsh_bin: str | Path | None = None
    profile: str = "sdk"

    def executable(self) -> str | None:
        if self.dsh_bin is None:
            return None
        if found := shutil.which(os.path.expanduser(self.dsh_bin)):
            return os.path.abspath(found)
        raise TriageError(f"--dsh-bin {self.dsh_bin} is not a program that can be run")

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
