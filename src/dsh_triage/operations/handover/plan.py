"""Plans the session that a handover starts."""

from collections.abc import Iterator

from dsh_triage.analysis.home_problems import Home
from dsh_triage.catalogue.surroundings import PRESET_GONE, PROVIDER_GONE
from dsh_triage.changes.change import Change
from dsh_triage.errors import TriageError
from dsh_triage.language import tr, trn
from dsh_triage.log.appendix import Appendix, NewEvent
from dsh_triage.log.old.payloads import PAYLOADS
from dsh_triage.log.reader import header_of
from dsh_triage.log.writer import encode_log, encode_row
from dsh_triage.operations.cut_point import require_in_store
from dsh_triage.operations.handover.text import DEFAULT_BUDGET, Handover, handover_of
from dsh_triage.operations.handover.thread import OWN_ID, SETTINGS
from dsh_triage.operations.new_session import NewSession, SessionToWrite, next_title
from dsh_triage.render.phrases import named
from dsh_triage.render.report import line, typed
from dsh_triage.render.styles import Block, Style
from dsh_triage.repair.log import placeholders
from dsh_triage.repair.request.conversation import own_message, text_block
from dsh_triage.schema.formats import CURRENT_VERSION, format_of
from dsh_triage.schema.values import Object, known
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session, list_sessions
from dsh_triage.system.places import is_folder_here
from dsh_triage.system.shell import command_line

_STEP = {"turn": 1, "step": 1}


def plan_handover(
    store: Store,
    session: Session,
    budget: int = DEFAULT_BUDGET,
    title: str | None = None,
    *,
    enters_workspace: bool = True,
) -> Change:
    """The old session is only read, and may be damaged anywhere. The new one's id is the change's first session.

    Without `enters_workspace` it can be made while DSH runs, and the caller has DSH enter it in its workspace.
    """
    require_in_store(session)
    handover, home, sessions = (
        handover_of(session, budget, store.home),
        Home(store.home),
        list_sessions(store.whole_root).sessions,
    )
    old = handover.analysis
    # The newest format in the store is one that the user's DSH has written, and so can read.
    version = min(max(each.current.version or 0 for each in sessions), CURRENT_VERSION)
    title = next_title(old.facts.title or session.id) if title is None else title
    new = NewSession.named(store, title, _folder_of(session, handover, home), version, home.packs_logs(sessions))
    preset, route, remarks = old.needs.preset and old.needs.preset.name, _route_of(handover), []
    draft = _drafted(new, session, handover, preset, route)
    if draft.is_stopped_by(PRESET_GONE.id):
        remarks.append(
            tr("This home has no preset {name}, so it gets DSH's default, whose tools may differ.", name=preset)
        )
        preset = None
    if route and draft.is_stopped_by(PROVIDER_GONE.id):
        route = home.configuration.model_instead_of(route["provider"])
        remarks.append(tr("Its model is gone, so your next prompt sends this to {provider}/{model}.", **route))
    if remarks:
        draft = _drafted(new, session, handover, preset, route)
    return draft.as_change(
        headline=tr("Hand {session} over to a fresh session", session=named(old.facts.title, session.id)),
        body=list(
            _account(handover, command_line("dsh-triage", "export", *store.flags(), session.id, "--format", "handover"))
        ),
        remarks=remarks,
        fields={
            "handoverOf": session.id,
            "tokens": handover.tokens,
            "has": handover.has,
            "leftOut": handover.left_out,
            "keysMasked": handover.keys_masked,
        },
        note=f"handover of {session.id}",
        seen=(),
        enters_workspace=enters_workspace,
    )


def _account(handover: Handover, command: str) -> Iterator[Block]:
    yield line(tr("In about {tokens:,} tokens, the model is told:", tokens=handover.tokens), indent=1)
    yield from (line(each, indent=2, mark="+") for each in handover.has)
    yield line(tr("It is not told:"), indent=1)
    yield from (line(each, indent=2, mark="-") for each in handover.left_out)
    if count := handover.keys_masked:
        yield line(trn("{count} key or password is masked.", "{count} keys or passwords are masked.", count), indent=1)
    yield typed(tr("To read it first: {command}", command=command), Style.DIM, 1)


def _folder_of(session: Session, handover: Handover, home: Home) -> str:
    """Where the header is lost, DSH's workspaces know it, or the sessions beside it, or what the model was told."""

    def known_folders() -> Iterator[str | None]:
        assert session.directory is not None
        if header := handover.analysis.header:
            yield header.cwd
        yield from home.registry.folders_of(session.id) if home.registry else ()
        for other in list_sessions(session.directory.parent).sessions:
            if header := header_of(other.current):
                yield header.cwd
        yield from handover.thread.calls.paths.former

    if folder := next(filter(None, known_folders()), None):
        return folder
    raise TriageError(
        tr(
            "nothing shows which folder {id} worked in. `dsh-triage export {id} --format handover` prints the text, "
            "to paste into a new session",
            id=session.id,
        )
    )


def _route_of(handover: Handover) -> Object | None:
    """Without the reasoning effort if a turn has just failed, since that may be why."""
    route, last = handover.analysis.needs.route, handover.analysis.ending.route
    if not (route and route.provider and route.model):
        return None
    is_proven = last and last.has_model_of(route) and not handover.analysis.ending.error
    return known(
        provider=route.provider,
        model=route.model,
        reasoningEffort=(last.effort or None) if last and is_proven else None,
    )


def _drafted(
    new: NewSession, old: Session, handover: Handover, preset: str | None, route: Object | None
) -> SessionToWrite:
    """One turn, which holds the handover and no reply."""
    form, added = format_of(new.file.version or 0), Appendix(0, new.created_at)
    header = known(type="session", version=form.version, id=new.id, createdAt=new.created_at, cwd=new.cwd)
    header |= known(isSeeded=False if form.has_seed_marker else None, delegationDepth=0, agentPreset=preset or None)
    added.add(*_settings(handover))
    if route and not form.has_chunks:
        added.add(NewEvent("model/selection", route))
    directory = handover.analysis.ending.changed_directory
    if directory and not form.is_converted and is_folder_here(directory):
        added.add(NewEvent(handover.analysis.ending.moved_by, {"cwd": directory}))
    added.add(NewEvent("turn/start", {"turn": 1}), NewEvent("step/start", _STEP))
    if form.has_system_message:
        # It keeps the first place for the system prompt, which DSH writes with the next request.
        empty = {"role": "system", "content": [], "source": placeholders.system_source(form), "id": f"{OWN_ID}-system"}
        added.add(NewEvent("system/message", {**_STEP, "message": empty}, {"surfaceOp": "append"}))
    added.add(own_message(form, OWN_ID, [text_block(handover.text)]))
    if route and form.has_chunks:
        # DSH 0.1.1 refuses a `model/selection`. Every release goes on with the model of the last request.
        added.add(NewEvent("request/header", {"header": {"config": route}, "reason": "initial"}))
    added.add(NewEvent("step/end", _STEP))
    added.add(NewEvent("turn/end", {"turn": 1, "reason": {"kind": "completed"}}), new.title_event)
    content = b"".join(encode_log([encode_row(header), *added.lines], bool(new.file.compressed)))
    return new.drafted(content, old.current)


def _settings(handover: Handover) -> Iterator[NewEvent]:
    """What the user had allowed, so that the new session may do no more. A sub-agent's were not the user's choice."""
    header = handover.analysis.header
    for kind in () if header and header.is_subagent else SETTINGS:
        if (data := handover.thread.latest.get(kind)) and PAYLOADS[2][kind].fits(data):
            yield NewEvent(kind, data)
