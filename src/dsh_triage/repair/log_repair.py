"""The first part of a repair: making DSH's reader accept the log."""

from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.scan import Progress
from dsh_triage.analysis.single_pass import analyse
from dsh_triage.language import tr
from dsh_triage.log.source import LogFile
from dsh_triage.repair.encodings import stored_as
from dsh_triage.repair.log.account import Applied
from dsh_triage.repair.log.draft import Repair
from dsh_triage.repair.log.engine import repair_log
from dsh_triage.repair.plan import CannotRepair
from dsh_triage.repair.revision import Revision
from dsh_triage.store.listing import Session

MAX_BYTES = 2**30

RENAME = Repair(
    "misnamed-generation", tr("The log is given the name of the format that it is in."), ("version-mismatch",)
)


def why_not(analysis: Analysis) -> str:
    """Why the log is not ours to repair."""
    if analysis.error:
        return tr("it cannot be read: {error}", error=analysis.error)
    if analysis.is_newer_format:
        return tr(
            "format v{version} is newer than this dsh-triage knows. Use the DSH that wrote it", version=analysis.version
        )
    if limit := next((issue for issue in analysis.issues if issue.code == "limit-exceeded" and issue.line), None):
        return limit.detail
    if analysis.decoded_size > MAX_BYTES:
        return tr("it holds more than {size} GiB, and a repair works in memory", size=MAX_BYTES >> 30)
    return ""


def is_repair_of(made: LogFile, source: LogFile) -> bool:
    """Release 0.1.0 left both files if it was killed while it renamed a log."""
    before = analyse(source)
    return not why_not(before) and repair_log(before, source.path, made).content == made.path.read_bytes()


def repaired(log: Revision, session: Session, compressed: bool, progress: Progress | None) -> Revision:
    """Raises CannotRepair."""
    before = log.analysis
    file = before.file
    target = stored_as(file, compressed, before.version)
    others = [each for each in session.generations if each.version != file.version]
    rival = next((each for each in others if (each.version or 0) >= (target.version or 0)), None)
    if target.version != file.version and rival and not is_repair_of(rival, file):
        reason = tr(
            "{name} holds a v{version} log, and {other_name} is there too",
            name=file.path.name,
            version=target.version,
            other_name=rival.path.name,
        )
        raise CannotRepair(reason, before.issues, offers_quarantine=True)
    try:
        result = repair_log(before, log.source, target, progress)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        # Damage has no bounds, and one log must not keep the rest of the store from being repaired.
        reason = tr("dsh-triage failed on it ({kind}: {error}), which is a bug", kind=type(error).__name__, error=error)
        raise CannotRepair(reason, before.issues, offers_quarantine=True) from error
    if not result.passes:
        raise CannotRepair(tr("no repair makes it pass the check"), result.analysis.issues, offers_quarantine=True)
    if result.repairs and not result.has_conversation:
        raise CannotRepair(tr("no conversation would be left"), before.issues, offers_quarantine=True)
    repairs = (*log.repairs, *result.repairs)
    if target.version != file.version:
        repairs += (
            Applied(
                RENAME, remarks=(tr("{name} becomes {other_name}.", name=file.path.name, other_name=target.path.name),)
            ),
        )
    only_misplaced = all(issue.code == "path-mismatch" for issue in before.issues) and not result.repairs
    stored = log.stored if only_misplaced and target == file else result.content
    return Revision(stored, result.analysis, repairs, log.loss + result.loss)
