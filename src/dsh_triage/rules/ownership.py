"""The cut between inherited and own history, and what a session may claim as its own."""

from collections.abc import Mapping

from dsh_triage.catalogue.releases import LOOKS_NEWER
from dsh_triage.language import tr
from dsh_triage.log.event import Event, Handler
from dsh_triage.log.findings import Effect, link_to
from dsh_triage.log.rows import Row
from dsh_triage.problem import Link, Problem
from dsh_triage.rules.context import Context
from dsh_triage.rules.payloads import (
    CATALOG_ENTRY,
    CATALOG_MODES,
    DELIVERY,
    DESCRIPTOR,
    NAMED_CATALOG_VERSION,
    NAMED_CHILD,
    catalog_looks_newer,
    extra_catalog_keys,
    first_problem,
)
from dsh_triage.schema.formats import CURRENT_VERSION
from dsh_triage.schema.values import ABSENT, as_count, as_string, describe

_FIRST_OF_NAME = tr("the first child of this name")
_FIRST_ENTRY = tr("the first entry for this child")


class Ownership:
    def __init__(self, context: Context, header_row: Row, accepted: frozenset[str]) -> None:
        self._accepted = accepted
        self._context = context
        self._header = context.header
        self._header_row = header_row
        self._marker: Event | None = None
        self._descriptor: Event | None = None
        self._children: dict[str, Link] = {}
        self._names: dict[str, Link] = {}
        self._foreign_ids: set[str] = set()
        self._overshoot: int | None = None
        self._unless_inherited: list[Problem] = []
        """Findings that a later cut would turn into an ancestor's business."""

    def handlers(self) -> Mapping[str, Handler]:
        return {
            "session/end-seed": self._seed_ended,
            "session-log-deepseek/delivery-accepted": self._delivered,
            "subagent/catalog": self._catalogued,
            "subagent/descriptor": self._described,
        }

    def finish(self) -> None:
        faults = self._context.faults
        for finding in self._unless_inherited:
            faults.record(finding)
        marked = self._marker is not None and faults.is_kept(self._marker.line)
        if self._header.is_seeded and not marked and not faults.escalated and not faults.is_faulty(1):
            detail = tr(
                "the header says that the log is seeded, but DSH finds no session/end-seed with inherited: true"
            )
            faults.add("seed-marker-missing", self._header_row, detail)
        if self._header.is_subagent:
            self._check_descriptor()

    def _check_descriptor(self) -> None:
        faults, descriptor = self._context.faults, self._descriptor
        if descriptor is None:
            if self._context.damaged_through < 0:
                faults.tolerate(
                    "subagent-descriptor", self._header_row, tr("the sub-agent has no descriptor of its own")
                )
        elif descriptor.type in self._accepted:
            return
        elif not faults.is_faulty(descriptor.line) and (problem := first_problem(descriptor.data, DESCRIPTOR)):
            faults.tolerate(
                "subagent-descriptor",
                descriptor,
                tr("the sub-agent's descriptor is unusable: {problem}", problem=problem),
            )

    def if_own(self, code: str, event: Event, detail: str, *links: Link) -> None:
        """Report a fault that does not count in inherited history."""
        if self._context.faults.is_faulty(event.line):
            return
        finding = Problem(code, detail, event.row.seq, event.line, event.row.type, links=links)
        if not self._header.is_seeded:
            self._context.faults.record(finding)
        else:
            self._unless_inherited.append(finding)

    def _seed_ended(self, event: Event) -> None:
        if event.data.get("inherited") is not True:
            return
        if not self._header.is_seeded and self._header.valid and self._marker is None:
            detail = tr("the event marks the end of inherited history, but the header says that there is none")
            self._context.faults.add("seed-marker-unexpected", event, detail)
        if self._context.faults.is_kept(event.line) or self._marker is None:
            self._marker, self._descriptor = event, None
            self._unless_inherited.clear()
            self._children.clear()
            self._names.clear()
            self._foreign_ids.clear()

    def _described(self, event: Event) -> None:
        self._descriptor = event

    def _delivered(self, event: Event) -> None:
        data = event.data
        if data.get("sessionFormatVersion") != CURRENT_VERSION:
            return
        through, owner = as_count(data.get("throughSeq")), data.get("sessionId")
        if through is None or type(owner) is not str or not owner:
            self._context.fault("delivery-marker", event, first_problem(data, DELIVERY) or "")
            return
        # Removing a row shifts every later marker by the same amount, and that is one fault.
        if through >= event.seq and through - event.seq != self._overshoot:
            self._overshoot = through - event.seq
            cause = tr("Events were removed or moved and the rest renumbered, without moving the references to them.")
            self._context.fault(
                "delivery-marker",
                event,
                tr("throughSeq {through} is not an earlier event", through=through),
                cause=cause,
            )
        if owner != self._header.id and self._header.id is not None and owner not in self._foreign_ids:
            self._foreign_ids.add(owner)
            detail = tr(
                "the marker names the session {owner}, but the header says {id}",
                owner=describe(owner),
                id=describe(self._header.id),
            )
            self.if_own("delivery-wrong-session", event, detail)

    def _catalogued(self, event: Event) -> None:
        data = event.data
        if catalog_looks_newer(data):
            self._children.pop(as_string(data.get("childId")), None)  # It may take an earlier entry back.
            self._names.clear()
            if event.type not in self._accepted:
                detail = tr(
                    "the entry has version {version} and mode {mode}",
                    version=describe(data["version"]),
                    mode=describe(data.get("mode", ABSENT)),
                )
                self._context.faults.add(LOOKS_NEWER.id, event, detail, effect=Effect.UNJUDGED)
            return
        problem = first_problem(event.value.get("data", ABSENT), CATALOG_ENTRY)
        if not problem and data["mode"] not in CATALOG_MODES.get(data["version"], ()):
            problem = tr(
                "a catalog entry of version {version} has no mode {mode}",
                version=describe(data["version"]),
                mode=describe(data["mode"]),
            )
        if not problem and data["mode"] == "continuable" and "label" not in data:
            problem = tr("a continuable sub-agent must have a label")
        is_named = data.get("version") == NAMED_CATALOG_VERSION
        if not problem and is_named:
            problem = first_problem(data, NAMED_CHILD)
        if problem:
            self.if_own("catalog-entry", event, problem)
        elif first := self._children.get(data["childId"]):
            if not self._context.broke_since(first):
                self.if_own(
                    "catalog-duplicate",
                    event,
                    tr("the child {child_id} is listed twice", child_id=describe(data["childId"])),
                    first,
                )
        elif is_named and (first := self._names.get(data["name"])):
            self.if_own(
                "catalog-duplicate", event, tr("two children have the name {name}", name=describe(data["name"])), first
            )
        else:
            if is_named:
                self._names[data["name"]] = link_to(event, _FIRST_OF_NAME)
            self._children[data["childId"]] = link_to(event, _FIRST_ENTRY)
            if extra := extra_catalog_keys(data):
                detail = tr("the entry has the unknown key {key}", key=describe(extra[0]))
                self.if_own("catalog-extra-key", event, detail)
