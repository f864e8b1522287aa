"""Converting a v3 log compares its list of sub-agents with their own logs."""

from collections.abc import Sequence

from dsh_triage.language import tr
from dsh_triage.schema.values import ABSENT, Object, as_count, describe, same


def catalog_conflict(entry: Object, child_created_at: int, child_descriptors: Sequence[Object]) -> str | None:
    """How a parent's `subagent/catalog` payload contradicts the child's log, which makes DSH refuse the parent.

    `child_descriptors` are the payloads of the child's own descriptors, or none if DSH cannot read the child.
    """
    known = {"childCreatedAt": child_created_at, **_described(child_descriptors)}
    for key, value in known.items():
        if not same(listed := entry.get(key, ABSENT), value):
            child = describe(entry.get("childId"))
            return tr(
                "{key} of the sub-agent {child} is {listed} here, but {value} in its own log",
                key=key,
                child=child,
                listed=describe(listed),
                value=describe(value),
            )
    return None


def _described(descriptors: Sequence[Object]) -> Object:
    if len(descriptors) != 1:
        return {}
    descriptor = descriptors[0]
    version, label = as_count(descriptor.get("version")), descriptor.get("label", ABSENT)
    mode = "continuable" if version == 1 else descriptor.get("mode")
    usable = (
        version in (1, 2, 3)
        and type(descriptor.get("provider")) is str
        and mode in ("continuable", "one-shot")
        and (type(label) is str or (label is ABSENT and mode == "one-shot"))
    )
    return {"mode": mode, "label": label} if usable else {}
