"""One start of DSH on the copy, and how far it got."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from dsh_triage.dsh.program import Dsh
from dsh_triage.dsh.scratch import DEAD_ADDRESS, DshFailed, Run, Scratch
from dsh_triage.language import tr
from dsh_triage.rehearsal.home_copy import HomeCopy
from dsh_triage.rehearsal.model import KnownTools, ScriptedModel, is_objection
from dsh_triage.rehearsal.session_copy import SessionCopy, Subject
from dsh_triage.schema.values import Object, known
from dsh_triage.setup.secrets import quotable
from dsh_triage.setup.start_log import gist, stopped_rows
from dsh_triage.store.home_files import SHIPPED_PACKAGES
from dsh_triage.store.layers import Profile
from dsh_triage.system.processes import running_on

MOST_SECONDS = 120
_LEAST_SECONDS = 30
_LAST_WORDS_SECONDS = 2
_COMPARED_CHARACTERS = 60
_PROBE, _GUARD = (Path(__file__).with_name(name) for name in ("probe.mjs", "guard.cjs"))
_BLOCKED = "dsh-triage: a connection was blocked"
_LACKS_A_KEY = re.compile(r"(?:AUTH|MISSING_CREDENTIAL|INVALID_CREDENTIAL):")
_NOT_LOADED = re.compile(r"""(?m)^\S+ \(([^)\s]+)\): (.*)|^dsh: skipping profile bundle "([^"]+)": (.*)""")


class TrialStage(StrEnum):
    START = "start"
    OPEN = "open"
    TURN = "turn"

    @property
    def rank(self) -> int:
        return list(TrialStage).index(self)


@dataclass(frozen=True, slots=True)
class Trial:
    """`stage` is the last that was begun, and it has failed if there is an `error`."""

    stage: TrialStage
    error: str = ""
    is_new_session: bool = False
    is_stand_in: bool = False
    not_loaded: tuple[tuple[str, str], ...] = ()
    """The plugins that DSH went on without, each with its reason."""
    blocked: int = 0
    """How many connections were tried, and blocked."""
    is_real: bool = False
    """Whether the error is known to owe nothing to the rehearsal's lack of a network."""
    proves_nothing: bool = False
    """Whether what failed may only have lacked the network, a port or a real key."""

    @property
    def account(self) -> str:
        if self.stage is TrialStage.START:
            return tr("DSH did not start: {error}", error=self.error)
        if self.stage is TrialStage.OPEN:
            return tr("DSH did not open the session: {error}", error=self.error)
        return tr("The turn failed: {error}", error=self.error)


class Trials:
    """Any number of starts, on one copy."""

    def __init__(self, dsh: Dsh, scratch: Scratch, profile: Profile, subject: Subject | None) -> None:
        self._dsh, self._scratch, self._subject = dsh, scratch, subject
        self.copy = HomeCopy(profile, scratch.home)
        self._sessions, self._cwd = scratch.folder / "sessions", scratch.folder / "work"
        self._sessions.mkdir()
        self._tools = KnownTools()
        if subject:
            session = SessionCopy(subject, self._sessions, self._cwd)
            session.copy_attachments(profile.files.home, scratch.home)
            self._tools = session.tools
        self._seconds: float = MOST_SECONDS
        self.count = 0

    def run(self, profile: Profile, *, stand_in: bool, only_start: bool = False) -> Trial:
        """With `stand_in`, the turn is taken with DeepSeek's route instead of the session's own."""
        self.count += 1
        self.copy.reset(profile, self._sessions)
        report = self._scratch.folder / f"report-{self.count}.json"
        session = self._subject and self._subject.id
        config = known(report=str(report), cwd=str(self._cwd), session=session, standIn=stand_in, onlyStart=only_start)
        began = time.monotonic()
        with self._started(profile, config) as run:
            error = self._error_of(run, report)
            state, said = _state_in(report), run.output()
        if state.get("isOver") and not only_start:
            # So that a plugin which hangs does not cost the whole limit at each start.
            self._seconds = min(MOST_SECONDS, max(_LEAST_SECONDS, 5 * (time.monotonic() - began)))

        def shown(text: str) -> str:
            text = text.replace(str(self._scratch.home), str(profile.files.home)).replace(self.copy.name, profile.name)
            return quotable(text, profile.files.home)

        logged = self._subject and self._subject.analysis.ending.error[:_COMPARED_CHARACTERS]
        warned = (tuple(filter(None, found)) for found in _NOT_LOADED.findall(said))
        return Trial(
            TrialStage(state.get("stage", TrialStage.START)),
            shown(error),
            bool(state.get("isNewSession")),
            bool(state.get("isStandIn")),
            tuple(
                (shown(name), shown(" ".join(why))) for name, *why in warned if not name.startswith(SHIPPED_PACKAGES)
            ),
            blocked=said.count(_BLOCKED),
            is_real=bool(stopped_rows(said) or (logged and logged in error)) or is_objection(error),
            proves_nothing=bool(
                _LACKS_A_KEY.match(error) or ("EADDRINUSE" in error and running_on(profile.files.home))
            ),
        )

    @contextmanager
    def _started(self, profile: Profile, config: Object) -> Iterator[Run]:
        overlay = self._scratch.folder / "overlay.yml"
        overlay.write_text(self.copy.overlay(profile), encoding="utf-8")
        probe = {"insert": [{"id": "triage-rehearsal", "name": str(_PROBE), "config": config}]}
        arguments = ["--patch", str(overlay), "--no-open", "--port", "0"]
        with ScriptedModel(self._tools) as model:
            environment = {
                **self.copy.environment(profile),
                "NODE_OPTIONS": f"--require {json.dumps(_GUARD.as_posix(), ensure_ascii=False)}",
                "TRIAGE_REHEARSAL_MODEL": model.url,
                "DEEPSEEK_BASE_URL": model.url,
                # For the programs that plugins start, which the guard does not reach unless they are Node's.
                **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), DEAD_ADDRESS),
                "NO_PROXY": "127.0.0.1",
            }
            with self._scratch.start(
                self._dsh, [probe], profile=self.copy.name, arguments=arguments, environment=environment
            ) as run:
                yield run

    def _error_of(self, run: Run, report: Path) -> str:
        try:
            run.wait(lambda: _state_in(report).get("isOver"), self._seconds)
        except DshFailed as failure:
            if run.process.poll() is None:
                return tr("DSH hangs: {reason}", reason=failure)
            return gist(run.output()) or str(failure)
        state = _state_in(report)
        if state["error"] and state["stage"] == TrialStage.START:
            with suppress(DshFailed):  # DSH is about to end, and says why better than the probe can.
                run.wait(lambda: False, _LAST_WORDS_SECONDS)
        return str(state["error"]) if run.process.poll() is None else gist(run.output()) or tr("DSH ended")


def _state_in(report: Path) -> Object:
    with suppress(OSError):
        return dict(json.loads(report.read_bytes()))
    return {}
