"""Our reading of a stored log, in the terms that the oracle uses."""

from dsh_triage.analysis.single_pass import analyse
from dsh_triage.log.envelope import source_ranges
from dsh_triage.log.event import BREAK
from dsh_triage.log.reader import open_log
from dsh_triage.log.source import generation_at
from dsh_triage.log.view import read_events


def judged(path):
    return analyse(generation_at(path))


def all_events(path):
    with open_log(generation_at(path)) as log:
        return [event for event in read_events(log) if event.type != BREAK]


def kept_events(path):
    """The envelopes of the events that DSH keeps, with ranges of seqs spelt out."""
    with open_log(generation_at(path)) as log:
        events = list(read_events(log))
        values = [event.value for event in events if event.type != BREAK and log.faults.is_kept(event.line)]
    return [
        {**value, "sourceEventSeqs": [seq for span in source_ranges(value["sourceEventSeqs"]) for seq in span]}
        if "sourceEventSeqs" in value
        else value
        for value in values
    ]
