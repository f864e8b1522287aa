"""The detectors behind the plugin's live guard. It is no command: plugin/host/detectors.mjs starts it.

Its argument is the thresholds, as JSON. Each line in and out is a JSON object:

    in   {session, turn, cwd}       a turn to watch
    in   {session, event}           the next event of that turn
    out  {session, turn, kind, account, shown}    a loop, once: in English for the model, and as plain text for the page
    in and out  {mark}              sent back when all before it has been seen
"""

import json
import re
import sys
from collections.abc import Iterable, Iterator

from dsh_triage.commands.shared.common import CLEAN, run_guarded
from dsh_triage.detours.live import LiveFinder
from dsh_triage.language import english
from dsh_triage.log.event import Event
from dsh_triage.log.rows import Row
from dsh_triage.schema.values import Object, as_object, parse_json
from dsh_triage.settings import Thresholds, load_settings
from dsh_triage.text import safe_line

_ACCOUNT_CHARACTERS = 400
_FIRST_EVENT_LINE = 2
_SESSIONS_KEPT = 32
_CODE = re.compile(r"`([^`]*)`")


def answers(lines: Iterable[bytes], limits: Thresholds) -> Iterator[Object]:
    turns: dict[str, tuple[int, LiveFinder]] = {}
    resting: list[str] = []
    for line in lines:
        message = parse_json(line)
        session = message.get("session")
        if "mark" in message:
            yield message
        elif "turn" in message:
            # A loop may span turns, as the rounds of a goal do.
            finder = turns[session][1] if session in turns else LiveFinder(message["cwd"], limits)
            turns[session] = message["turn"], finder
            resting = [other for other in resting if other != session]
            if len(resting) > _SESSIONS_KEPT:
                del turns[resting.pop(0)]
        elif session in turns:
            (turn, finder), value = turns[session], message["event"]
            row = Row(value["seq"] + _FIRST_EVENT_LINE, line, value)
            for signal in finder.feed(Event(value["type"], value["seq"], as_object(value["data"]), value, row)):
                account = safe_line(english(signal.account), _ACCOUNT_CHARACTERS)
                shown = safe_line(_CODE.sub(r"“\1”", signal.account), _ACCOUNT_CHARACTERS)
                yield {"session": session, "turn": turn, "kind": signal.kind.value, "account": account, "shown": shown}
            if value["type"] == "turn/end":
                resting.append(session)


def _serve() -> int:
    limits = load_settings().thresholds.changed(json.loads(sys.argv[1]))
    for answer in answers(sys.stdin.buffer, limits):
        print(json.dumps(answer), flush=True)
    return CLEAN


if __name__ == "__main__":
    raise SystemExit(run_guarded(_serve))
