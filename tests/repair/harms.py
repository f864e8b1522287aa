"""Random harm to a log in which every text is a marker of its own, so that a search shows what became of each."""

import json
import re
from copy import deepcopy
from itertools import count
from random import Random

from dsh_triage.log.writer import encode_row
from dsh_triage.schema.event_types import KNOWN_TYPES
from tests.differential.value_edits import slots
from tests.harness.logs import LogBuilder
from tests.repair.causes import CAUSES, CLOSERS, Victim
from tests.repair.scenes import in_format, rewind

MARKER = re.compile(r"[A-Z]+-\d{3}")
TYPES = sorted(KNOWN_TYPES | {"assistant/chunk", "text-chunks", "tool/code-dispatch", "acme/note", "note"})
_FREQUENT_TYPES = ["turn/start", "step/end", "request/context", "user/message", "assistant/message", "tool/result"]
_ODD_VALUES = [None, True, 0, 1, 7, -1, 1.5, "", "x", [], {}, [None], {"x": 1}]


def marked_log(random, version):
    """Three turns, with perhaps a prune, a summary, a rewind, and an end in the middle of a reply."""
    numbers = count(100)

    def text(kind):
        return f"{kind}-{next(numbers)}"

    log = LogBuilder()
    for turn in range(3):
        start = len(log.surface)
        with log.turn(text("ASK")):
            calls = [log.new_call("bash", {"c": text("RUN")}) for _ in range(random.randint(1, 2))]
            with log.step():
                log.user(text("NOTE"), "runtime-context")
                log.retries(random.randint(0, 1))
                log.reply(text("SAY"), calls, reasoning=text("THINK"))
                for call in calls:
                    log.start_call(call)
                    if random.random() < 0.3:
                        ids = {"rootCallId": call.id, "parentCallId": call.id, "subCallId": f"{call.id}:1"}
                        dispatch = {**ids, "name": "read", "arguments": {"path": text("SUB")}}
                        log.add("tool/ptc-dispatch-start", deepcopy(dispatch))
                        output = [{"type": "text", "text": text("SUB")}]
                        log.add("tool/ptc-dispatch", {**dispatch, "isError": False, "content": output})
                    result = log.result(call, text("OUT"))
            if random.random() < 0.2:
                log.prune(result, text("PRUNED"))
            if is_compacted := turn == 1 and random.random() < 0.3:
                log.compact(text("SUMMARY"))
            log.say(text("SAY"))
        if turn == 1 and not is_compacted and random.random() < 0.3:
            rewind(log, log.surface[start:])
    if version < 2 and random.random() < 0.4:
        log.start_turn(text("ASK"))
        log.start_step()
        log.reply(text("PARTIAL"))
        return in_format(log, version)[:-4]
    return in_format(log, version)


def _pick(random, rows):
    """The position of a row; more often than not, of one with a text."""
    places = [at for at, row in enumerate(rows) if at and type(row) is dict]
    marked = [at for at in places if MARKER.search(json.dumps(rows[at]))]
    return random.choice(marked if random.random() < 0.65 else places)


def _slot(random, rows):
    """A place in a row; more often than not, one on the way to a text."""
    found = list(slots(rows[_pick(random, rows)]))
    marked = [(holder, key) for holder, key in found if MARKER.search(json.dumps(holder))]
    return random.choice(marked if marked and random.random() < 0.7 else found)


def _misspelt(random, name):
    at = random.randrange(len(name))
    return name[:at] + chr(ord(name[at]) ^ random.choice([1, 2, 4])) + name[at + 1 :]


def retype(random, rows):
    row = rows[_pick(random, rows)]
    row["type"] = random.choice([*random.choices(TYPES, k=2), random.choice(_FREQUENT_TYPES)])
    if random.random() < 0.2:
        row.pop("surfaceOp", None)


def misspell_type(random, rows):
    row = rows[_pick(random, rows)]
    row["type"] = _misspelt(random, str(row.get("type") or "x"))


def misspell_key(random, rows):
    holder, key = _slot(random, rows)
    if type(key) is str:
        holder[_misspelt(random, key)] = holder.pop(key)


def lose_value(random, rows):
    holder, key = _slot(random, rows)
    del holder[key]


def spoil_value(random, rows):
    holder, key = _slot(random, rows)
    holder[key] = deepcopy(random.choice(_ODD_VALUES))


def reshape_value(random, rows):
    holder, key = _slot(random, rows)
    value = holder[key]
    holder[key] = value[0] if type(value) is list and len(value) == 1 else [value]


def claim_to_replace(random, rows):
    row = rows[_pick(random, rows)]
    earlier = [each.get("seq") for each in rows[: rows.index(row)] if type(each) is dict and "surfaceOp" in each]
    if earlier:
        start = random.randrange(len(earlier))
        keys = ("startSeq", "endSeq") if rows[0]["version"] > 2 else ("start", "end")
        row["surfaceOp"] = {"op": "replace", keys[0]: earlier[start], keys[1]: random.choice(earlier[start:])}


def lose_line(random, rows):
    del rows[_pick(random, rows)]


def repeat_line(random, rows):
    at = _pick(random, rows)
    rows.insert(at + random.randint(0, 4), deepcopy(rows[at]))


def move_line(random, rows):
    at = _pick(random, rows)
    rows.insert(max(1, at + random.randint(-6, 6)), rows.pop(at))


def cut_line(random, rows):
    raw = encode_row(rows[at := _pick(random, rows)])
    # Only a string that is closed can be read.
    rows[at] = re.sub(rb'-\d{3}(\\|\\"|\\"\})?$', b"", raw[: random.randrange(1, len(raw))])


def flip_bit(random, rows):
    raw = encode_row(rows[at := _pick(random, rows)]).decode()
    flipped = _misspelt(random, raw)
    if MARKER.findall(flipped) == MARKER.findall(raw):
        rows[at] = flipped.encode()


def lose_event(random, log):
    del log.events[_pick(random, log.rows) - 1]


def move_event(random, log):
    at = _pick(random, log.rows) - 1
    log.events.insert(max(0, at + random.randint(-8, 8)), log.events.pop(at))


def reported_cause(random, log):
    strike, versions = CAUSES[random.choice(sorted(CAUSES.keys() - {"prune-while-idle"}))]  # It hides a text.
    if log.version in versions:
        strike(log)


def second_writer(random, log):
    CLOSERS[random.choice(sorted(CLOSERS))][0](log)


# Seqs are counted afresh after the first kind, as a tool that edits logs would leave them.
TO_EVENTS = [reported_cause, reported_cause, lose_event, move_event]
TO_ROWS = [retype, retype, misspell_type, misspell_key, lose_value, spoil_value, reshape_value, claim_to_replace]
TO_ROWS += [lose_line, repeat_line, move_line, cut_line, flip_bit]


def harmed(seed):
    """A healthy log, the same after two or three harms, and their names."""
    random = Random(seed)
    healthy = marked_log(random, random.choice([0, 0, 1, 2, 3, 4, 4]))
    harms = random.choices([*TO_EVENTS, second_writer, *TO_ROWS], k=random.randint(2, 3))
    log = Victim(healthy, random)
    for harm in sorted((each for each in harms if each in TO_EVENTS), key=TO_EVENTS.index):
        harm(random, log)
    log.settle()
    if second_writer in harms:
        second_writer(random, log)
    rows = log.rows
    for harm in harms:
        if harm in TO_ROWS:
            harm(random, rows)
    return healthy, rows, [harm.__name__ for harm in harms]
