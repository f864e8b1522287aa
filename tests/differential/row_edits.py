"""Edits to the order and presence of events. They run on a healthy log, before any value is spoilt."""

from copy import deepcopy

from tests.differential.invented import invent
from tests.differential.payloads import FREE_EVENTS
from tests.differential.value_edits import EVENT_TYPES, pick_row

_SURFACE_TYPES = ("system/message", "user/message", "assistant/message", "tool/result", "developer/message")


def _place_of(rng, events, *types):
    chosen = pick_row(rng, events, *types)
    return next((place for place, event in enumerate(events) if event is chosen), 0)


def _near(rng, events, place):
    return rng.randint(0, len(events)) if rng.random() < 0.4 else max(0, place + rng.randint(-4, 4))


def _insert(events, place, event_type, data, **envelope):
    events.insert(place, {"type": event_type, "seq": -1, "time": 1, "data": deepcopy(data), **envelope})


def lose_events(rng, header, events):
    place = _place_of(rng, events)
    del events[place : place + rng.choice([1, 1, 1, 2, 5])]


def lose_type(rng, header, events):
    lost = pick_row(rng, events).get("type")
    events[:] = [event for event in events if event["type"] != lost]


def repeat_events(rng, header, events):
    place = _place_of(rng, events)
    target = rng.choice([place + 1, _near(rng, events, place)])
    events[target:target] = deepcopy(events[place : place + rng.choice([1, 1, 1, 2, 6])])


def move_events(rng, header, events):
    place, count = _place_of(rng, events), rng.choice([1, 1, 1, 2, 3])
    moved = events[place : place + count]
    del events[place : place + count]
    target = _near(rng, events, place)
    events[target:target] = moved


def cut_short(rng, header, events):
    del events[rng.randint(0, len(events)) :]


def graft_event(rng, header, events):
    """An event from another log, in its V4 form whatever this log's version."""
    event = pick_row(rng, invent(rng, 4)[1:])
    events.insert(rng.randint(0, len(events)), event | {"seq": -1})


def free_event(rng, header, events):
    _insert(events, rng.randint(0, len(events)), *rng.choice(FREE_EVENTS))


def foreign_event(rng, header, events):
    envelope = rng.choice([{}, {"surfaceOp": "append"}, {"surfaceOp": 1}, {"sourceEventSeqs": rng.choice([[], [0]])}])
    envelope |= {"ignorable": True} if rng.random() < 0.7 else {}
    kind = rng.choice(["acme/note", rng.choice(EVENT_TYPES)])
    _insert(events, rng.randint(0, len(events)), kind, rng.choice([{}, None, {"turn": 1, "step": 1}]), **envelope)


def move_the_cut(rng, header, events):
    place = rng.randint(0, len(events))
    header |= rng.choice([{}, {"parentSession": "p"}])
    if header["version"] < 2:
        header["seedLength"] = place + rng.choice([0, 0, 0, len(events)])
    else:
        header["isSeeded"] = rng.random() < 0.8
        _insert(events, place, "session/end-seed", {"inherited": True})


def restart(rng, header, events):
    """A turn that never ended, with the next prompt queued straight after it."""
    place = _place_of(rng, events, "turn/end")
    del events[place - rng.choice([0, 0, 0, 1]) : place + 1]
    following = next((at for at in range(place, len(events)) if events[at]["type"] == "turn/start"), None)
    if following is not None and rng.random() < 0.7:
        prompt = {"id": "again", "role": "user", "content": [], "source": {"kind": "user"}}
        splice = {"target": rng.choice(["next-turn"] * 3 + ["next-step"]), "start": 0, "inserted": [prompt]}
        _insert(events, following, "agent/inbox/spliced", splice)


def abandon_compaction(rng, header, events):
    place = rng.randint(0, len(events))
    _insert(events, place, "compaction/start", {"compactionId": "left", "turn": rng.choice([None, 1, 1])})
    if rng.random() < 0.7:
        _insert(events, rng.randint(place + 1, len(events)), "session/end-seed", {})


def aim_replacement(rng, header, events):
    """Makes a message replace a span of earlier ones, and perhaps announces that with a prune."""
    place = _place_of(rng, events, *_SURFACE_TYPES)
    earlier = [event["seq"] for event in events[:place] if event["type"] in _SURFACE_TYPES]
    if not earlier:
        return

    def span():
        start = rng.randrange(len(earlier))
        return earlier[start : start + rng.choice([1, 1, 2, 4])]

    shadowed = span()
    keys = ("startSeq", "endSeq") if header["version"] > 2 else ("start", "end")
    operation = {"op": "replace", keys[0]: shadowed[0], keys[1]: shadowed[-1]}
    events[place] |= {"surfaceOp": operation, "sourceEventSeqs": list(rng.choice([shadowed, shadowed, earlier]))}
    if rng.random() < 0.5:
        priced = rng.choice([shadowed, span()])
        prune = {"shadowedRange": {"start": priced[0], "end": priced[-1]}, "shadowedSeqs": priced}
        _insert(events, place, "compaction/prune", {**prune, "shadowedTokenCount": 1})


def pack_sources(rng, header, events):
    for event in events:
        sources = event.get("sourceEventSeqs")
        if sources and all(type(seq) is int for seq in sources):
            first, last = min(sources), max(sources)
            event["sourceEventSeqs"] = rng.choice([[[first, last]], [[first, last]], [[first, first], *sources[1:]]])


def inflate(rng, header, events):
    """Enough text for frames of several blocks, and for lines that straddle any reader's buffer."""
    for _ in range(rng.randint(1, 4)):
        text = rng.randbytes(rng.choice([200, 70_000])).hex() + "字" * rng.choice([0, 90_000])
        _insert(events, rng.randint(0, len(events)), "feedback/record", {"text": text})


ROW_EDITS = [
    *(lose_events, repeat_events, move_events) * 3,
    *(graft_event, foreign_event, aim_replacement) * 2,
    *(lose_type, cut_short, free_event, move_the_cut, restart, abandon_compaction, pack_sources, inflate),
]
