"""Names that are a character or so away from the right one, as a flipped bit or a slip in an editor leaves them."""

from dsh_triage.language import tr
from dsh_triage.repair.log.draft import Repair
from dsh_triage.schema.novelty import is_misspelling
from dsh_triage.schema.values import Object

MISSPELT_KEY = Repair(
    "misspelt-key",
    tr("A key that holds content, and is off by a character, gets its name back."),
    ("invalid-row", "message-missing", "message-shape"),
)


def respell(holder: Object, *keys: str) -> bool:
    """Whether any of these keys was missing, and is now in the place of its misspelling."""
    missing = [key for key in keys if key not in holder]
    if not missing:
        return False
    names = {found: key for key in missing for found in holder if is_misspelling(found, key)}
    if names:
        fields = {names.get(key, key): field for key, field in holder.items()}
        holder.clear()
        holder.update(fields)
    return bool(names)
