"""What DSH leaves in a home when a session's directory is removed by hand."""

from hashlib import sha256
from pathlib import Path

from dsh_triage.schema.values import dump_json
from dsh_triage.store.checkpoints import checkpoint_folder


def add_leftovers(home: Path, session_id: str) -> None:
    """A checkpoint and an attached file, for `clean` to find."""
    content = b"".join(b"%d,paid,19.90\n" % number for number in range(4000))
    digest = sha256(content).hexdigest()
    record = {"identity": {}, "rows": {"title": {"ver": 1, "seq": -1, "val": "Total the orders"}}}
    files = {
        home / "attachments" / "v1" / "files" / digest[:2] / digest / "orders.csv": content,
        checkpoint_folder(home) / f"{session_id}.json": dump_json({"version": 7, "record": record}).encode(),
    }
    for path, stored in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(stored)
