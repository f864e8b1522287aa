"""A session whose directory was put in the bucket of the project's new folder, with the old one in its header."""

import os

from dsh_triage.analysis.home_problems import Home
from dsh_triage.analysis.result import Analysis
from dsh_triage.changes.actions import Action, Seen, Write
from dsh_triage.changes.checkpoints import reset_checkpoint
from dsh_triage.changes.move import plan_following
from dsh_triage.language import tr, trn
from dsh_triage.log.reader import header_of
from dsh_triage.repair.log.account import Applied, Loss
from dsh_triage.repair.log.draft import Repair
from dsh_triage.repair.plan import CannotRepair
from dsh_triage.repair.revision import Revision
from dsh_triage.store.checkpoints import checkpoint_path
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session, list_sessions, session_in
from dsh_triage.store.paths import bucket_name, session_dir_name

FOLLOW_MOVE = Repair(
    "follow-move",
    tr("The session was moved by hand among another project's sessions, and now works in that project."),
    ("path-mismatch",),
)


def folder_moved_to(session: Session, analysis: Analysis, home: Home) -> str | None:
    """None unless the home shows that the move was meant, and which folder the bucket stands for."""
    header, registry = analysis.header, home.registry
    if not (header and header.cwd and session.directory) or session_dir_name(header.id or "") != session.name:
        return None
    if not any(issue.code == "path-mismatch" for issue in analysis.issues):
        return None
    if header.is_subagent and not session_in(session.directory.parent / session_dir_name(header.parent_session or "")):
        return None  # It belongs with its parent.
    candidates = registry.folders_of(session.id) if registry else []
    if not home.is_folder(header.cwd):
        neighbours = (header_of(each.current) for each in list_sessions(session.directory.parent).sessions)
        candidates = [*(registry.folders if registry else ()), *(each.cwd for each in neighbours if each and each.cwd)]
    fitting = {os.path.realpath(each): each for each in candidates if bucket_name(each) == session.workspace}
    folders = [each for each in fitting.values() if home.is_folder(each)]
    return folders[0] if len(folders) == 1 else None


def follow_move(
    log: Revision, store: Store, session: Session, folder: str
) -> tuple[Revision, list[Action], list[Seen]]:
    """The log with its new header, and the rest of what `move` would do but for the registry, which comes later."""
    transfer = plan_following(store, session, folder)
    if transfer.left:
        raise CannotRepair(
            tr(
                "{id} cannot follow to {folder}: {reason}",
                id=transfer.left[0].id,
                folder=folder,
                reason=transfer.left[0].reason,
            )
        )
    own = next(each for each in transfer.actions if each.path.resolve() == log.analysis.file.path.resolve())
    assert isinstance(own, Write)
    assert callable(own.content)
    # The log may be repaired further, so its checkpoint cannot be kept whole.
    replaced = own.path, checkpoint_path(store.home, session.id)
    others = [each for each in transfer.actions if each.path not in replaced]
    remarks = [tr("In {folder}.", folder=folder)]
    if len(transfer.sessions) > 1:
        remarks.append(trn("With {count} sub-agent.", "With {count} sub-agents.", len(transfer.sessions) - 1))
    moved = log.revised(b"".join(own.content()), [Applied(FOLLOW_MOVE, remarks=tuple(remarks))], Loss())
    return moved, [*others, *reset_checkpoint(store.home, session.id, folder)], list(transfer.seen)
