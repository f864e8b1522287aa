"""What `fork` and `rewind` share."""

import argparse

from dsh_triage.commands.shared import common
from dsh_triage.errors import TriageError
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session


def add_target(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs=1, metavar="TARGET", help="a session id or part of one, or its path")


def session_from(args: argparse.Namespace) -> tuple[Store, Session]:
    selection, target = common.selection_from(args, args.targets, writing=True), args.targets[0]
    if selection.listings:
        raise TriageError(f"{target} is a whole store or workspace. Name one session")
    session = selection.sessions[0]
    if selection.store is None:
        raise TriageError(f"{target} is not in a session store. `dsh-triage import` brings it there")
    if len(selection.sessions) > 1:
        places = " and ".join(str(each.directory) for each in selection.sessions)
        raise TriageError(f"{target} is in {places}, so DSH lists no session. Quarantine one of the two")
    if selection.files(session) != (session.current,):
        raise TriageError(f"{target} is an old generation, and DSH reads only {session.current.path.name}")
    return selection.store, session
