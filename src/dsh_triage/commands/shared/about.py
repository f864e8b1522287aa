"""What a command says of itself."""

from enum import Enum
from typing import NamedTuple

from dsh_triage.language import tr


class Purpose(Enum):
    """The headings of `dsh-triage --help`."""

    FIND_OUT = tr("Find out what is wrong:")
    GET_GOING = tr("Get going again (each shows a plan, and writes only with --apply):")
    GO_BACK = tr("Go back and clean up (likewise):")
    LOOK_BACK = tr("Look back and share:")
    SET_UP = tr("Set up:")


class About(NamedTuple):
    summary: str
    purpose: Purpose
    order: int
    """Its place among the commands with that purpose."""
    synonyms: tuple[str, ...] = ()
    """Words that someone may type instead, for which this command is suggested."""
    writes: bool = False
    """Whether a signal must let it clean up."""
