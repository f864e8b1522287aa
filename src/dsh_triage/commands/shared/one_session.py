"""What `fork` and `rewind` share."""

import argparse

from dsh_triage.commands.shared import common
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session


def add_target(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs=1, metavar="TARGET", help=tr("a session id or part of one, or its path"))


def session_from(args: argparse.Namespace) -> tuple[Store, Session]:
    selection, target = common.selection_from(args, args.targets), args.targets[0]
    if selection.listings:
        raise TriageError(tr("{target} is a whole store or workspace. Name one session", target=target))
    session = selection.sessions[0]
    if selection.store is None:
        raise TriageError(tr("{id} is not in a session store. `dsh-triage import` brings it there", id=target))
    if len(selection.sessions) > 1:
        places = ", ".join(str(each.directory) for each in selection.sessions)
        raise TriageError(
            tr(
                "{target} is there twice ({places}), so DSH lists no session. Quarantine one of the two",
                target=target,
                places=places,
            )
        )
    if selection.files(session) != (session.current,):
        raise TriageError(
            tr(
                "{target} is an old generation, and DSH reads only {name}",
                target=target,
                name=session.current.path.name,
            )
        )
    return selection.store, session
