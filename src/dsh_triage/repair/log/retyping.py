"""The type that a row must have had, going by its payload."""

from functools import lru_cache
from itertools import compress, islice

from dsh_triage.log.messages import blocks_of, source_kind
from dsh_triage.log.old.payloads import PAYLOADS
from dsh_triage.log.rows import CHUNK_TYPES
from dsh_triage.repair.log.chunks import block_start_before
from dsh_triage.repair.log.draft import BRACKETS, DISPATCHES, DSH_TYPES, MESSAGE_TYPES, Draft, Entry
from dsh_triage.repair.log.vocabulary import known_types
from dsh_triage.schema.event_types import HINT_KEYS, MESSAGE_ROLES, SURE_KEYS
from dsh_triage.schema.formats import V2, Format
from dsh_triage.schema.novelty import is_misspelling
from dsh_triage.schema.values import Object, as_object, as_string


def _by_keys(telltales: dict[str, str]) -> dict[str, frozenset[str]]:
    """The first match counts, so the types with the most keys come first."""
    signs = ((kind, frozenset(keys.split())) for kind, keys in telltales.items())
    return dict(sorted(signs, key=lambda sign: -len(sign[1])))


# Chunks are rows of old formats, but no event types.
_SURE_SIGNS = _by_keys(
    {
        "tool-call-chunks": "turn step index args",
        "text-chunks": "turn step dt texts",
        "assistant/chunk": "turn step chunk",
    }
    | SURE_KEYS
)
_HINTS = _by_keys({"tool-call-chunks": "dt args", "text-chunks": "texts"} | HINT_KEYS)
_TYPE_OF_SOURCE = {"tool": "tool/result", "model": "assistant/message", "system-prompt": "system/message"}
_TYPE_OF_ROLE = {role: kind for kind, role in MESSAGE_ROLES.items() if role != "user"}
_WITH_WORDS = MESSAGE_TYPES | CHUNK_TYPES | DISPATCHES | _SURE_SIGNS.keys()
_KEYS_OF_WORDS = frozenset(
    {"message", "content", "role", "inserted", "target", "callId", "subCallId", "arguments", "summary"}
    | {"chunk", "texts", "args", "stream"}
)
_LOOK_BACK = 5000


def true_type(draft: Draft, entry: Entry, value: Object) -> str | None:
    """None if the row's own type is right, if it may be a plugin's, or if the payload does not tell."""
    kind, data, known = entry.type, as_object(value.get("data")), known_types(draft.format)
    if kind in draft.accepted:
        return None
    sure = _sure_types(draft, entry, data) if not _KEYS_OF_WORDS.isdisjoint(data) else []
    if kind in sure:
        return None
    if kind in known:
        is_wrong = _contradicts(kind, value, sure)
    elif value.get("ignorable") is True:
        is_wrong = False
    else:  # A plugin may keep a copy of a message or a call, but has no use for DSH's other payloads.
        is_copy = bool(sure) and sure[0] in MESSAGE_TYPES | {"tool/call"} and "surfaceOp" not in value
        is_wrong = not kind or (bool(sure) and (kind in DSH_TYPES or not is_copy))
    meant = _spelt_like(kind, draft.format)
    if not is_wrong and not meant:
        return None
    guess = sure[0] if sure else _hinted_type(draft, entry, data)
    return guess if guess in known and guess != kind and (is_wrong or guess in meant) else None


@lru_cache(maxsize=256)
def _spelt_like(kind: str, form: Format) -> frozenset[str]:
    known = known_types(form)
    return frozenset(each for each in known if kind not in known and is_misspelling(kind, each))


def _contradicts(kind: str, value: Object, sure: list[str]) -> bool:
    """Whether the payload is another type's, and not one of its own type that has lost a part."""
    data = as_object(value.get("data"))
    if kind in MESSAGE_TYPES and "surfaceOp" in value:
        return kind != "steering/message" and bool(sure) and sure[0] not in ("assistant/attempt", "tool/call")
    if sure:
        return not (sure[0] == f"{kind}-start" and "isError" in data)
    if kind in BRACKETS:
        return "turn" not in data and "step" not in data and bool(data)
    return kind in _WITH_WORDS and bool(data) and _KEYS_OF_WORDS.isdisjoint(data) and "compactionId" not in data


def _sure_types(draft: Draft, entry: Entry, data: Object) -> list[str]:
    """For a payload that holds words, the types that it could have. The likeliest is first."""
    message = as_object(data.get("message")) or data
    if "content" in message and ("role" in message or "source" in message):
        role = as_string(message.get("role"))
        if role == "user" and blocks_of(message["content"], "tool-result") and message is not data:
            role = "tool"
        signs = [kind for kind in (_TYPE_OF_SOURCE.get(source_kind(message)), _TYPE_OF_ROLE.get(role)) if kind]
        return signs if message is not data else [] if len(signs) == 2 else ["user/message", *signs]
    kind = _first_match(draft, entry, data, _SURE_SIGNS)
    return [kind, "text-chunks", "reasoning-chunks"] if kind and "texts" in data else [kind] if kind else []


def _first_match(draft: Draft, entry: Entry, data: Object, telltales: dict[str, frozenset[str]]) -> str | None:
    kind = next(compress(telltales, map(set(data).issuperset, telltales.values())), None)
    if kind == "text-chunks" and entry.type not in ("text-chunks", "reasoning-chunks"):
        return f"{as_string(block_start_before(draft, entry).get('blockType')) or 'text'}-chunks"
    return kind and kind.replace("tool/ptc-dispatch", draft.format.dispatch_type)


def _hinted_type(draft: Draft, entry: Entry, data: Object) -> str | None:
    if kind := _first_match(draft, entry, data, _HINTS):
        return kind
    for own_keys, family in (({"turn", "step"}, "step"), ({"compactionId", "turn"}, "compaction")):
        if data.keys() - {"error", "sourceCommandId"} == own_keys:
            pair = f"{family}/start", f"{family}/end"
            latest = next((each.type for each in islice(draft.earlier(entry), _LOOK_BACK) if each.type in pair), "")
            return pair[latest == pair[0]]
    fitting = [kind for kind, shape in PAYLOADS[V2.version].items() if not shape.faults(data)]
    return fitting[0] if len(fitting) == 1 else None
