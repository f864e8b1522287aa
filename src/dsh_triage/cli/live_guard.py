"""The detectors behind the plugin's live guard. It is no command: plugin/host/detectors.mjs starts it.

Its argument is the thresholds, as JSON. Each line in and out is a JSON object:

    in   {session, turn, cwd}       a turn to watch
    in   {session, event}           the next event of that turn
    out  {session, turn, kind, account}    a loop, once, as soon as it shows
    in and out  {mark}              sent back when all before it has been seen
"""

import json
import sys
from collections.abc import Iterable, Iterator

from dsh_triage.commands.shared.common import CLEAN, run_guarded
from dsh_triage.detours.live import LiveFinder
from dsh_triage.log.event import Event
from dsh_triage.log.rows import Row
from dsh_triage.schema.values import Object, as_object, parse_json
from dsh_triage.settings import Thresholds, load_settings
from dsh_triage.text import safe_line

_ACCOUNT_CHARACTERS = 400
_FIRST_EVENT_LINE = 2


def answers(lines: Iterable[bytes], limits: Thresholds) -> Iterator[Object]:
    turns: dict[str, tuple[int, LiveFinder]] = {}
    for line in lines:
        message = parse_json(line)
        session = message.get("session")
        if "mark" in message:
            yield message
        elif "turn" in message:
            turns[session] = message["turn"], LiveFinder(message["cwd"], limits)
        elif session in turns:
            (turn, finder), value = turns[session], message["event"]
            row = Row(value["seq"] + _FIRST_EVENT_LINE, line, value)
            for signal in finder.feed(Event(value["type"], value["seq"], as_object(value["data"]), value, row)):
                account = safe_line(signal.account, _ACCOUNT_CHARACTERS)
                yield {"session": session, "turn": turn, "kind": signal.kind.value, "account": account}
            if value["type"] == "turn/end":
                del turns[session]


def _serve() -> int:
    limits = load_settings().thresholds.changed(json.loads(sys.argv[1]))
    for answer in answers(sys.stdin.buffer, limits):
        print(json.dumps(answer), flush=True)
    return CLEAN


if __name__ == "__main__":
    raise SystemExit(run_guarded(_serve))
