import hashlib

from dsh_triage.store.database import count_in_database, has_database
from dsh_triage.store.listing import list_sessions


def take_over(root, *session_ids):
    """Leave the records that DSH's SQLite store does."""
    (root / ".segments").mkdir(exist_ok=True)
    (root / ".segments" / "sessions.sqlite").touch()
    for session_id in session_ids:
        (root / ".segments" / f"{hashlib.sha256(session_id.encode()).hexdigest()}.json").write_text("{}")


def test_only_a_session_with_a_record_is_in_the_database(root):
    for name in ("a~0020b", "c"):
        (root / "--work--" / name).mkdir(parents=True)
        (root / "--work--" / name / "session.v4.jsonl").touch()
    assert not has_database(root)
    take_over(root, "a b", "one-without-a-log")
    assert (has_database(root), count_in_database(root)) == (True, 2)
    assert {each.id: each.is_in_database for each in list_sessions(root).sessions} == {"a b": True, "c": False}
