"""One look at a home's setup, for any number of sessions."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from dsh_triage.catalogue.errors import EFFORT_UNSUPPORTED, TOOL_SCHEMA
from dsh_triage.catalogue.startup import OF_THE_PLUGINS, OTHER_PROFILE, PLUGIN_STOPS_START, PROMPT_VARIABLE
from dsh_triage.language import tr
from dsh_triage.problem import Problem
from dsh_triage.rules.needs import Needs
from dsh_triage.schema.values import as_string
from dsh_triage.setup import presets
from dsh_triage.setup.core_rows import doubts_on_core_rows, of_core_rows
from dsh_triage.setup.credentials import of_credentials, of_lock
from dsh_triage.setup.env_file import of_env, of_folder_env
from dsh_triage.setup.found import Rehearsed, SetupProblem
from dsh_triage.setup.manifest import of_manifest
from dsh_triage.setup.parts import Sources, last_changed, switched_off
from dsh_triage.setup.patches import of_patch
from dsh_triage.setup.routes import of_route
from dsh_triage.setup.start_log import SAME_MOMENT, of_start_log
from dsh_triage.store.home_files import MANIFEST_FILE, PATCH_FILE, HomeFiles
from dsh_triage.store.layers import Profile, modified, profiles_of
from dsh_triage.store.profiles import DEFAULT_PRESET

_NAMED_TOOL = re.compile(r"(?:function|tool|工具)(?: name)?[\s:：]*\\?['\"`“]([\w.-]+)", re.IGNORECASE)


def tool_named_in(error: str) -> str:
    return found[1] if (found := _NAMED_TOOL.search(error)) else ""


class Setup:
    """A log does not say which profile ran it, so sessions are judged by the likeliest one."""

    def __init__(self, files: HomeFiles, rehearsed: Rehearsed | None = None) -> None:
        self.files = files
        self._is_undecided = rehearsed is not None and rehearsed.proves_nothing
        self.rehearsed = None if self._is_undecided else rehearsed
        self.profile, *self._others = profiles_of(files)
        self._sources = Sources(self.profile)
        self._of_presets: dict[str, list[SetupProblem]] = {}
        self._preset_doubts: dict[str, list[str]] = {}

    @cached_property
    def of_the_start(self) -> list[SetupProblem]:
        """What keeps DSH from starting, and as warnings what would with another profile."""
        found = self._in_the_files()
        if self.rehearsed is None:
            return found
        shown = [each for each in self.rehearsed.problems if each.is_shared or self.rehearsed.session is None]
        return [*map(SetupProblem, shown), *(each for each in found if each.problem.is_warning)]

    def _in_the_files(self) -> list[SetupProblem]:
        files = self.files
        found = [of_env(files), of_patch(files, files.home / PATCH_FILE), *of_credentials(files), of_lock(files)]
        found += _of_profile(self.profile, self._sources)
        for profile in self._others:
            found += (self._of_other(profile, each) for each in _of_profile(profile, Sources(profile)))
        stopping = [each for each in found if each and each.problem.is_shared]
        if not any(each.problem.code == PLUGIN_STOPS_START.id for each in stopping):
            found.append(of_start_log(self.profile, is_unexplained=not stopping and not files.edits))
        return [each for each in (*found, of_folder_env(files.home)) if each]

    def _of_other(self, profile: Profile, found: SetupProblem) -> SetupProblem:
        """A profile that cannot start is not the one that started last, but it may be the one that the user wants."""
        if profile.has_window and self.profile.last_started < last_changed(profile) + SAME_MOMENT:
            return found
        detail = tr("Profile {name}: {detail}", name=profile.name, detail=found.problem.detail)
        return replace(found, problem=replace(found.problem, code=OTHER_PROFILE.id, detail=detail))

    @cached_property
    def doubts(self) -> list[str]:
        """Sentences on what may keep DSH from starting or answering, where the files cannot tell."""
        if self._is_undecided:
            return [tr("Whether DSH answers outside a rehearsal. The rehearsal failed, but that proves nothing.")]
        return [] if self.rehearsed else list(doubts_on_core_rows(self.profile))

    def doubts_on_preset(self, needs: Needs) -> list[str]:
        name = self.preset_of(needs)
        if name not in self._preset_doubts:
            self._preset_doubts[name] = list(presets.doubts_on(self.profile, name))
        return self._preset_doubts[name]

    def preset_of(self, needs: Needs) -> str:
        if needs.preset:
            return needs.preset.name
        registry = self.profile.row("agent-preset-registry")
        return (registry and as_string(registry.config.get("default"))) or DEFAULT_PRESET

    def of_the_preset(self, needs: Needs) -> list[SetupProblem]:
        name = self.preset_of(needs)
        if name not in self._of_presets:
            self._of_presets[name] = list(presets.of_preset(self.profile, name, self._sources))
        return self._of_presets[name]

    def as_rehearsed(self, found: list[SetupProblem]) -> list[SetupProblem]:
        """For the session that was rehearsed. What only a real provider refuses still stands."""
        shown = [each for each in self.rehearsed.problems if not each.is_shared] if self.rehearsed else []
        return [*map(SetupProblem, shown), *(each for each in found if each.problem.code not in OF_THE_PLUGINS)]

    def of_a_failed_turn(
        self, problem: Problem, error: str, needs: Needs, log: Path, time: float
    ) -> list[SetupProblem]:
        """What has become of a problem that the last turn of a session met. Empty if it may be put right by now."""
        if needs.route and (found := of_route(self.profile, needs.route, problem, error)) is not None:
            return found
        if any(each.problem.code == problem.code for each in self.of_the_preset(needs)):
            return []  # That one says where it lies.
        if problem.code == PROMPT_VARIABLE.id and (
            placed := presets.of_failed_prompt(self.profile, error, self._sources)
        ):
            return [placed]
        if problem.code == EFFORT_UNSUPPORTED.id:
            return [SetupProblem(problem)]  # The session keeps its choice, whatever else has changed.
        tool = tool_named_in(error) if problem.code == TOOL_SCHEMA.id else ""
        parts = self._sources.mentioning(*(f"{quote}{tool}{quote}" for quote in "'\"`")) if tool else []
        # A plugin that only watches a tool has its name too.
        parts = [each for each in parts if each in self._sources.mentioning("register")]
        part = parts[0] if len(parts) == 1 else None
        has_changed = last_changed(self.profile, part) > modified(log) + SAME_MOMENT
        if has_changed or (part is None and (self.files.edits or self._last_repaired > time)):
            return []
        if part is None:
            return [SetupProblem(problem)]
        detail = tr("The provider refuses the tool {tool}, which {part} brings.", tool=tool, part=part.label)
        return [SetupProblem(replace(problem, detail=detail, path=part.path), switched_off(self.profile, part))]

    @cached_property
    def _last_repaired(self) -> float:
        """When a repair that still stands last edited the plugins or a patch."""
        saved = (self.files.home.glob(f"triage/backups/*/original/*/{name}") for name in (MANIFEST_FILE, PATCH_FILE))
        return max((modified(path.parent) for paths in saved for path in paths), default=0)


def _of_profile(profile: Profile, sources: Sources) -> Iterator[SetupProblem]:
    yield from filter(None, (of_manifest(profile), of_patch(profile.files, profile.own_patches[0])))
    if profile.has_window:
        yield from of_core_rows(profile, sources)
