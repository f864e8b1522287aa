"""Stand-ins for replies, commands and tool output, which keep just what shows a loop or a failure."""

import re
import signal
from collections import Counter
from functools import lru_cache

from dsh_triage.detours.masking import masked
from dsh_triage.detours.sentences import are_mostly_repeats, sentences_of
from dsh_triage.detours.shell import read_command
from dsh_triage.detours.shell_errors import BAD_SYNTAX, complaint_in
from dsh_triage.detours.stall import reads_as_failed
from dsh_triage.log.outcome import outcome_from
from dsh_triage.redaction.stand_ins import StandIns
from dsh_triage.schema.values import LONE_SURROGATE
from dsh_triage.settings import Thresholds

_LIMITS = Thresholds()
_STARTED = re.compile(r"started subagent (\S+)")
_SILENT_FAILURE = re.compile(r"(?:\(no output\)\n)?\[exit code: [0-9]{1,3}\]")
_EMPTY_RESULTS = ("(no output)", "No matches found", "No files found")
_FILE_READ = re.compile(r"<path>.*</path>\n<type>file</type>\n<content>\n(?=[0-9]{1,7}: )")
_NUMBERED_LINE = re.compile(r"^([0-9]{1,7}): .*", re.MULTILINE)
_REFUSAL = "the user rejected "
_LARGE_OUTPUT = 10_000
_SIZE_STEP = 1000


@lru_cache(maxsize=4)
def prose(stand_ins: StandIns, text: str) -> str:
    """One stand-in; but one for each sentence of a text that is nearly all repeats."""
    sentences = [words for _, words in sentences_of(text)] if len(text) >= 2 * _LIMITS.loop_sentences else []
    if len(sentences) < _LIMITS.loop_sentences:
        return stand_ins.text(text)
    counts = Counter(sentences)
    if counts[last := sentences[-1]] == 1:
        # A reply that was cut off ends in part of a sentence, which is nothing new.
        sentences[-1] = next(words for words in counts if words.startswith(last))
    if not are_mostly_repeats(len(set(sentences)), len(sentences), _LIMITS):
        return stand_ins.text(text)
    said = {words: f"{stand_ins.text(words)}." for words in counts}
    whole = stand_ins.text(text) if LONE_SURROGATE.search(text) else stand_ins.spaces(text)
    return " ".join([*map(said.__getitem__, sentences), whole])


def command(stand_ins: StandIns, text: str) -> str:
    """It still says if it waits, or polling would look like a loop; and if it only searches, or which program runs."""
    read = read_command(text)
    if read.waits:
        return f"wait {stand_ins.text(text)}"
    if read.searches and read.only_looks:
        return f"grep {stand_ins.text(text)}"
    return f"{stand_ins.text(read.program)} {stand_ins.text(text)}".lstrip()


def _verdict(stand_ins: StandIns, text: str) -> list[str]:
    """That the shell could not run a command, or that a check failed without an exit code."""
    outcome = outcome_from(text, is_error=False)
    complaint = complaint_in(text, "", outcome)
    if complaint.startswith(BAD_SYNTAX):
        return ["sh: syntax error"]
    if complaint:
        return [f"sh: {stand_ins.text(complaint)}: not found"]
    return ["FAILED"] if not outcome.failed and not _FILE_READ.match(text) and reads_as_failed(text) else []


def _markers(text: str) -> list[str]:
    """Written afresh from what the output's own markers mean, so that none of their words is copied."""
    outcome = outcome_from(text, is_error=False)
    markers = []
    if outcome.denied:
        markers.append("[sandbox: file access denied here]")
    if outcome.timed_out:
        markers.append("[Command timed out or OOM]")
    if outcome.signal:
        markers.append(f"[killed by signal: {outcome.signal if outcome.signal in signal.Signals.__members__ else 'x'}]")
    if text.endswith("[status: running]"):
        markers.append("[status: running]")
    if outcome.exit_code is not None:
        markers.append(f"[exit code: {outcome.exit_code if abs(outcome.exit_code) < 256 else 255}]")
    return markers


def _lines_read(stand_ins: StandIns, text: str) -> list[str]:
    """Which lines a read returned. A line's number goes into its stand-in, so that like lines do not show."""
    lines = list(_NUMBERED_LINE.finditer(text)) if _FILE_READ.match(text) else []
    if any(int(line[1]) != int(lines[0][1]) + at for at, line in enumerate(lines)):
        return []
    return [f"{line[1]}: {stand_ins.text(line[0])[:5]}" for line in lines]


def output(stand_ins: StandIns, text: str) -> str:
    if text in _EMPTY_RESULTS or _SILENT_FAILURE.fullmatch(text):
        return text
    if started := _STARTED.fullmatch(text):
        return f"started subagent {stand_ins.text(started[1])}"
    steady = masked(text, stand_ins.log_time)
    # Outputs that differ only in times or pids get stand-ins that differ only in what looks like a pid.
    stand_in = stand_ins.text(steady) + (f" pid {stand_ins.digits(text)}" if steady != text else "")
    if outcome_from(text, is_error=True).rejected:
        stand_in = _REFUSAL + stand_in
    stand_in = "\n".join([stand_in, *_lines_read(stand_ins, text)])
    if len(text) >= _LARGE_OUTPUT:
        stand_in = f"{stand_in}\n".ljust(-(-len(text) // _SIZE_STEP) * _SIZE_STEP, "x")
    return "\n".join([stand_in, *_verdict(stand_ins, text), *_markers(text)])
