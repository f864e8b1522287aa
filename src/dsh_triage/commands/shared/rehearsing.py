"""What `check` and `repair` share of a rehearsal."""

import argparse
import sys

from dsh_triage.language import tr


def add_rehearse_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rehearse",
        action="store_true",
        help=tr(
            "start your DSH on a copy of the home, take one turn with a scripted model, and find the plugin that "
            "stops it; this runs your plugins' code, and spends nothing"
        ),
    )


def tell_progress(text: str) -> None:
    print(tr("Rehearsing. {step}", step=text), file=sys.stderr, flush=True)
