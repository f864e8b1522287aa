"""What a move and an import have in common: the plan, and carrying it out."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from dsh_triage.changes.actions import Action, Seen, SetAside, Write, look_at
from dsh_triage.changes.relocation import Relocation
from dsh_triage.changes.writes import carry_out, require_no_dsh
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.store.home import Store
from dsh_triage.store.workspaces import Registry, read_registry, registry_path
from dsh_triage.system.lock_state import LOCK_FILE
from dsh_triage.system.shell import command_line


class Left(NamedTuple):
    id: str
    reason: str


@dataclass(frozen=True, slots=True)
class Transfer:
    """One change for all of its `sessions`. Those that are `left` are no part of it."""

    store: Store
    action: Literal["move", "import"]
    sessions: tuple[Relocation, ...]
    left: tuple[Left, ...]
    actions: tuple[Action, ...] = field(repr=False)
    seen: tuple[Seen, ...] = field(repr=False)
    attachments: int = 0
    remarks: tuple[str, ...] = ()
    updated: frozenset[str] = frozenset()
    """The `sessions` that were here already, and get the source's newer turns."""
    up_to_date: tuple[str, ...] = ()


def apply_transfer(plan: Transfer) -> Path:
    """Gives the folder of the record. Raises TriageError if DSH is running or the plan has gone stale, or OSError."""
    if not plan.actions:
        raise TriageError(tr("there is nothing to change"))
    if needs_dsh_closed(plan):
        require_no_dsh(plan.store.home)
    folders = list(dict.fromkeys(each.cwd for each in plan.sessions if each.cwd))
    notes = [f"to {folders[0]}"] if len(folders) == 1 else []
    return carry_out(plan.store, plan.seen, plan.actions, plan.action, notes)


def needs_dsh_closed(plan: Transfer) -> bool:
    return any(action.path.is_relative_to(plan.store.home / "storages") for action in plan.actions)


def registry_to_edit(store: Store) -> tuple[Registry | None, Seen]:
    seen, registry = look_at(registry_path(store.home)), read_registry(store.home)
    if registry and (fault := next(registry.faults(), None)):
        repair = command_line("dsh-triage", "repair", "--all", "--home", store.home)
        raise TriageError(
            tr(
                "DSH cannot load {path}: {reason}. Repair that first: {command}",
                path=registry.path,
                reason=fault,
                command=repair,
            )
        )
    return registry, seen


def registry_write(registry: Registry | None) -> list[Write]:
    is_edited = registry and registry.document != Registry(registry.path, registry.stored).document
    return [Write(registry.path, registry.encoded())] if registry and is_edited else []


def make_way(directory: Path) -> list[SetAside]:
    """DSH leaves a directory with only a lock in it where it has looked for a session. Raises TriageError for more."""
    if not directory.exists():
        return []
    if not directory.is_dir() or any(path.name != LOCK_FILE for path in directory.iterdir()):
        raise TriageError(tr("{path} exists already", path=directory))
    return [SetAside(directory)]
