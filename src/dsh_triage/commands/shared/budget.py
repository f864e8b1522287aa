"""The flag that bounds a handover."""

import argparse

from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.operations.handover.text import DEFAULT_BUDGET


def add_budget_flag(parser: argparse.ArgumentParser) -> None:
    about = tr("the most tokens that a handover may take (default: {tokens})", tokens=DEFAULT_BUDGET)
    parser.add_argument("--budget", type=int, metavar="TOKENS", help=about)


def budget_given(args: argparse.Namespace, is_handover: bool) -> int:
    if args.budget is not None and not is_handover:
        raise TriageError(tr("--budget is only for a handover"))
    return DEFAULT_BUDGET if args.budget is None else int(args.budget)
