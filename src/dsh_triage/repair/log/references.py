"""Bookkeeping rows that name a prompt or a session: titles, upload markers and the catalog of sub-agents."""

from dsh_triage.language import tr
from dsh_triage.log.messages import source_kind
from dsh_triage.log.old.delivery import MARKER
from dsh_triage.repair.log.draft import SEED_CUT, Draft, Entry, Repair
from dsh_triage.repair.log.misplaced import MISPLACED_EVENT, REPEATED_EVENT
from dsh_triage.repair.log.payloads import EXTRA_MEMBER
from dsh_triage.rules.payloads import catalog_looks_newer, extra_catalog_keys
from dsh_triage.schema.values import as_count, as_list, as_object

TITLE = Repair(
    "title-references",
    tr("A title is made to cite a prompt that comes before it, or none if there is none."),
    ("title-source", "title-references"),
)
DELIVERY = Repair(
    "delivery-marker",
    tr("An upload marker is made to name this session, or is taken out if it is empty."),
    ("delivery-wrong-session",),
)

_TITLES = frozenset({"session/title", "session/title-llm-request"})


def repair_titles(draft: Draft) -> None:
    prompts: dict[int, None] = {}
    early: list[Entry] = []
    for entry in draft.entries(_TITLES | {"user/message", "steering/message"}):
        data = entry.data()
        if entry.type not in _TITLES:
            if source_kind(as_object(data.get("message")) or data) == "user":
                prompts[entry.seq] = None
                while early:
                    draft.move(title := early.pop(), entry.next, MISPLACED_EVENT)
                    draft.update(title, TITLE, messageSeqs=[entry.seq])
            continue
        said = (as_count(seq) for seq in as_list(data.get("messageSeqs")))
        cited = list(dict.fromkeys(seq for seq in said if seq in prompts))
        if entry.type == "session/title" and not source_kind(data):
            draft.update(entry, TITLE, source={"kind": "fallback" if cited else "user"})
            data = entry.data()
        if source_kind(data) == "user":
            draft.update(entry, TITLE, messageSeqs=[])
        elif prompts:
            draft.update(entry, TITLE, messageSeqs=cited or [next(iter(prompts))])
        else:
            early.append(entry)
    for title in (entry for entry in early if entry.type == "session/title"):  # Only a user's title may cite nothing.
        draft.update(title, TITLE, source={"kind": "user"}, messageSeqs=[])


def repair_deliveries(draft: Draft) -> None:
    header = draft.header.value()
    may_inherit = "parentSession" in header or draft.format.is_native
    for entry in reversed(list(draft.entries({MARKER, SEED_CUT, "session/end-seed"}))):
        if entry.type != MARKER:
            if may_inherit and (entry.type == SEED_CUT or entry.data().get("inherited") is True):
                return  # Inherited markers rightly name the parent.
        elif entry.previous is draft.end:
            draft.drop(entry, DELIVERY)
        else:
            claimed = as_count(entry.data().get("sessionFormatVersion", 0))
            if claimed is None:
                draft.update(entry, DELIVERY, sessionFormatVersion=draft.format.version)
            if claimed in (None, draft.format.version):
                draft.update(entry, DELIVERY, sessionId=header["id"])


def repair_catalog(draft: Draft) -> None:
    listed: set[str] = set()
    for entry in draft.entries({"subagent/catalog", "session/end-seed"}):
        data = entry.data()
        known = {key: field for key, field in data.items() if key not in extra_catalog_keys(data)}
        if entry.type == "session/end-seed":
            if data.get("inherited") is True:
                listed.clear()
        elif catalog_looks_newer(data):
            continue
        elif (fields := repr(sorted(known.items()))) in listed:
            draft.drop(entry, REPEATED_EVENT)
        else:
            listed.add(fields)
            if known != data:
                draft.edit(entry, {**entry.value(), "data": known}, EXTRA_MEMBER)
