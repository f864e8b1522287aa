"""Plugins and patch entries whose own files show that they stop one of the rows which DSH cannot start without."""

from collections.abc import Iterator

from dsh_triage.catalogue.startup import PLUGIN_STOPS_START
from dsh_triage.language import tr
from dsh_triage.problem import Problem
from dsh_triage.schema.values import as_list, as_object
from dsh_triage.setup.found import SetupProblem
from dsh_triage.setup.parts import SetupPart, Sources, last_changed, part_with, switched_off
from dsh_triage.store.home_files import SHIPPED_PACKAGES
from dsh_triage.store.layers import Profile, Written

_SERVICE_OF = {
    "agent": "agents",
    "agent-loop": "agentLoop",
    "connection": "connection",
    "credentials": "credentials",
    "llm": "llm",
    "session": "sessions",
    "session-controller": "sessionController",
    "system-prompt": "systemPrompt",
    "tools": "tools",
    "web-startup": "webStartup",
    "webserver": "webServer",
    "workspace": "workspaceRegistry",
}
"""Without any one of these rows, the web UI does not start or can open no session."""
USUAL_SERVICES = tuple(_SERVICE_OF.values())
_RETIRED_SERVICES = ("webRuntime",)


def stops_start(profile: Profile, part: SetupPart, detail: str, written: Written | None = None) -> SetupProblem:
    path, line = (written.layer.path, written.line) if written else (part.path, part.line)
    return SetupProblem(Problem(PLUGIN_STOPS_START.id, detail, line=line, path=path), switched_off(profile, part))


def of_core_rows(profile: Profile, sources: Sources) -> Iterator[SetupProblem]:
    for row_id, service in _SERVICE_OF.items():
        row = profile.row(row_id)
        if row is None or row.is_inserted:
            continue
        written = row.source_of("disabled" if row.disabled else "inject")
        if written is None or (part := part_with(profile, written)) is None:
            continue
        if row.disabled and not sources.may_provide(service):
            detail = tr("DSH needs its row {row}, which is switched off by {part}.", row=row_id, part=part.label)
            yield stops_start(profile, part, detail, written)
        for wanted in _RETIRED_SERVICES:
            if wanted in services_in(written) and _has_run_0_2(profile) and not sources.may_provide(wanted):
                yield waits_for(profile, part, written, row_id, wanted)
    yield from _without_their_page(profile)


def doubts_on_core_rows(profile: Profile) -> Iterator[str]:
    """Only DSH knows which services it has. One that has started since has shown that it has these."""
    for row_id in (*_SERVICE_OF, "modules", "web-runtime"):
        row = profile.row(row_id)
        written = row.source_of("inject") if row and not row.is_inserted else None
        unusual = [name for name in services_in(written) if name not in USUAL_SERVICES] if written else []
        part = part_with(profile, written) if written and unusual else None
        if part and profile.last_started < last_changed(profile):
            yield tr(
                "Whether DSH has the service {service}. Because of {part}, it does not start without.",
                service=unusual[0],
                part=part.label,
            )


def services_in(written: Written) -> list[object]:
    inject = written.value.get("inject")
    return [*as_list(inject), *as_object(inject)]


def waits_for(profile: Profile, part: SetupPart, written: Written, row: str, service: str) -> SetupProblem:
    detail = tr(
        "Because of {part}, DSH's row {row} waits for the service {service}, which this DSH does not have.",
        part=part.label,
        row=row,
        service=service,
    )
    return stops_start(profile, part, detail, written)


def _has_run_0_2(profile: Profile) -> bool:
    return any(profile.files.home.glob("sessions/*/*/session.v4.jsonl*"))


def _without_their_page(profile: Profile) -> Iterator[SetupProblem]:
    for row in profile.rows.values():
        if not row.is_inserted or row.get("disabled") or row.name.startswith((*SHIPPED_PACKAGES, ".")):
            continue
        manifest = as_object((folder := profile.package_folder(row.name)) and profile.manifest_in(folder))
        client = as_object(as_object(manifest.get("dsh")).get("client"))
        if client.get("platform") != "web" or "./client" in as_object(manifest.get("exports")):
            continue
        if part := part_with(profile, row.sources[0]):
            detail = tr("The package {name} declares a part for the web UI, but does not export it.", name=row.name)
            yield stops_start(profile, part, detail)
