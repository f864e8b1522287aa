"""The plan for a move or an import."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from dsh_triage.changes.relocation import Relocation
from dsh_triage.changes.transfer import Transfer, apply_transfer, refuse_under_dsh
from dsh_triage.changes.writes import DshIsRunning
from dsh_triage.render.styles import Block, Style
from dsh_triage.reports.offer import Offer, line
from dsh_triage.schema.values import Object, known
from dsh_triage.system.places import is_folder_here
from dsh_triage.system.shell import command_line
from dsh_triage.text import plural, safe_line

_SHOWN = 8
_TITLE_WIDTH = 60


def transfer_offer(plan: Transfer, verbose: bool = False, store_flags: Sequence[str] = ()) -> Offer:
    """`store_flags` go into the commands that it suggests."""
    apply = partial(apply_transfer, plan) if plan.actions else None
    done = "Moved." if plan.action == "move" else "Imported."
    blocks = list(_blocks(plan, None if verbose else _SHOWN, store_flags))
    sessions = tuple(each.id for each in plan.sessions)
    return Offer(blocks, partial(_as_json, plan), apply, plan.action, done, sessions).in_store(plan.store)


def counted(sessions: Sequence[Relocation]) -> str:
    sub_agents = sum(each.is_subagent for each in sessions)
    counts = {"session": len(sessions) - sub_agents, "sub-agent": sub_agents}
    return " and ".join(plural(count, noun) for noun, count in counts.items() if count) or "0 sessions"


def _blocks(plan: Transfer, limit: int | None, store_flags: Sequence[str]) -> Iterator[Block]:
    groups: dict[tuple[str | None, str | None], list[Relocation]] = defaultdict(list)
    for each in plan.sessions:
        groups[each.old_cwd, each.cwd].append(each)
    for (old, new), sessions in groups.items():
        yield line(f"→ {plan.action.capitalize()} {counted(sessions)}", Style.HEADING)
        if old != new:
            yield line(f"  from {old or 'no folder'}")
        yield line(f"  {'to  ' if old != new else 'in'} {new or 'no folder'}")
        yield from _session_blocks([each for each in sessions if limit is None or _is_notable(each)], limit)
        if not (new and is_folder_here(new)):
            yield from _homeless_blocks(plan, new, sessions[0], store_flags)
    if plan.attachments:
        yield line(f"  With {plural(plan.attachments, 'attachment')}.")
    yield from (line(f"  ! {remark}", Style.WARNING) for remark in plan.remarks)
    if broken := [each for each in plan.sessions if each.needs_repair]:
        mend = command_line("dsh-triage", "repair", *store_flags, broken[0].id if len(broken) == 1 else "--all")
        yield line(f"  ! {counted(broken)} will still need: {mend}", Style.WARNING)
    if plan.sessions and plan.action == "move":
        yield line("  The project's own files are not moved, and the conversation stays as it is.", Style.DIM)
    try:
        refuse_under_dsh(plan)
    except DshIsRunning as error:
        yield line(f"  ! {error}.", Style.WARNING)
    for left in plan.left[:limit]:
        yield line(f"✗ {left.id} is left: {left.reason}", Style.ERROR)
    yield from _more(len(plan.left), limit)


def _is_notable(session: Relocation) -> bool:
    return not session.is_subagent or bool(session.remarks)


def _session_blocks(sessions: list[Relocation], limit: int | None) -> Iterator[Block]:
    for each in sorted(sessions, key=lambda each: not each.remarks)[:limit]:
        yield line(f"    {each.id}  {safe_line(each.title or '', _TITLE_WIDTH)}".rstrip(), Style.DIM)
        yield from (line(f"      {remark}", Style.WARNING) for remark in each.remarks)
    yield from _more(len(sessions), limit)


def _homeless_blocks(
    plan: Transfer, folder: str | None, first: Relocation, store_flags: Sequence[str]
) -> Iterator[Block]:
    yield line("  ! There is no such folder here, so DSH cannot go on with them yet.", Style.WARNING)
    if plan.action == "import":
        which = ("--from", folder) if folder else (first.id,)
        move = command_line("dsh-triage", "move", *store_flags, *which, "--to", "FOLDER")
        yield line(f"    Add --to FOLDER, or afterwards: {move}", Style.WARNING)


def _more(count: int, limit: int | None) -> Iterator[Block]:
    if limit is not None and count > limit:
        yield line(f"    … {count - limit:,} more (--verbose shows all)", Style.DIM)


def _as_json(plan: Transfer) -> Object:
    sessions = [
        {
            "sessionId": each.id,
            "title": each.title,
            "subAgent": each.is_subagent,
            "from": each.old_cwd,
            "to": each.cwd,
            "folderExists": bool(each.cwd and is_folder_here(each.cwd)),
            "directory": str(each.directory),
            "needsRepair": each.needs_repair,
            "remarks": list(each.remarks),
        }
        for each in plan.sessions
    ]
    return known(
        sessions=sessions,
        left=[{"sessionId": left.id, "reason": left.reason} for left in plan.left],
        attachments=plan.attachments if plan.action == "import" else None,
        remarks=list(plan.remarks),
    )
