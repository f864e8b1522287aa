"""Where a redacted log goes in a session root. A log that was out of place stays out of place."""

from pathlib import Path

from dsh_triage.log.header import Header
from dsh_triage.log.reader import open_log
from dsh_triage.log.source import LogFile, generation_name
from dsh_triage.redaction.stand_ins import StandIns
from dsh_triage.store.listing import Session
from dsh_triage.store.paths import NO_CWD_BUCKET, bucket_name, session_dir_name


def redacted_places(session: Session, stand_ins: StandIns) -> dict[LogFile, Path]:
    """The path of each generation, from the root."""
    names: dict[LogFile, str] = {}
    headers: list[Header] = []
    for file in session.generations:
        with open_log(file) as log:
            names[file] = file.path.name if file.in_store else generation_name(log.version, log.compressed)
            headers += filter(None, [log.header])
    if session.directory is None:
        header = headers[0] if headers else Header()
        bucket = bucket_name(header.cwd and stand_ins.path(header.cwd))
        name = stand_ins.text(header.id or session.name)
    else:
        cwds = [header.cwd for header in headers if header.cwd is not None]
        cwd = next((cwd for cwd in cwds if bucket_name(cwd) == session.workspace), None)
        if cwd is not None:
            bucket = bucket_name(stand_ins.path(cwd))
        else:
            bucket = (
                NO_CWD_BUCKET if session.workspace == NO_CWD_BUCKET else bucket_name(stand_ins.text(session.workspace))
            )
        name = stand_ins.text(session.id if session_dir_name(session.id) == session.name else f"\0{session.name}")
    return {file: Path(bucket, session_dir_name(name), names[file]) for file in session.generations}
