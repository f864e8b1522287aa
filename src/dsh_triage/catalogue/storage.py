"""Rules about the store, the frames, the header and the envelope."""

from dsh_triage.catalogue.kind import Fix, ProblemKind, Scope, Severity, refused_row
from dsh_triage.catalogue.wording import REPAIR
from dsh_triage.language import tr

_TORN_RECORD = "complete frame contains a torn JSONL record"

STORE_KINDS = (
    ProblemKind(
        "flat-layout",
        Severity.STOPS_ALL,
        Scope.STORE,
        Fix.QUARANTINE,
        summary=tr("A session file lies in the wrong folder, so DSH shows no sessions at all."),
        meaning=tr(
            "A .jsonl or .jsonl.zstd file lies directly in a workspace's folder. DSH then lists and opens no session "
            "at all."
        ),
        cause=tr("A log was copied or unpacked next to the session directories."),
        remedy=tr("Move it out of the store with `dsh-triage quarantine FILE`."),
        says=("uses the unsupported flat-file layout",),
    ),
    ProblemKind(
        "encoding-mismatch",
        Severity.STOPS_ALL,
        Scope.STORE,
        Fix.REPAIR,
        summary=tr("Some session files are not compressed the way DSH expects, so it shows no sessions at all."),
        meaning=tr(
            "The sessions folder holds both plain and compressed logs. DSH takes one kind, and fails on every session "
            "if it meets the other."
        ),
        cause=tr(
            "A log was unpacked in place, or the sdk-minimal profile, which writes plain logs, shared the folder."
        ),
        remedy=REPAIR,
        says=("but this backend is configured for compression",),
    ),
    ProblemKind(
        "duplicate-session-id",
        Severity.STOPS_ALL,
        Scope.STORE,
        Fix.QUARANTINE,
        summary=tr("The same session lies in two places, so DSH shows no sessions at all."),
        meaning=tr("Two workspaces hold a session with the same id, so listing fails."),
        cause=tr("A session was copied to another workspace."),
        remedy=tr("Set one copy aside with `dsh-triage quarantine DIRECTORY`."),
        says=('duplicate JSONL session id "<session>" appears in multiple project directories',),
    ),
    ProblemKind(
        "path-mismatch",
        Severity.STOPS_ALL,
        Scope.STORE,
        Fix.REPAIR,
        summary=tr("A session's folder was moved or renamed, so DSH shows no sessions at all."),
        meaning=tr(
            "The header's id and cwd lead to another directory than the one that holds the log, so listing fails."
        ),
        cause=tr("The session directory or the folder above it was copied or renamed."),
        remedy=tr("`dsh-triage repair` moves it to where its header says. If it is a spare copy, quarantine it."),
        says=(
            'requested id "<session>" does not match header id',
            'header id "<id>" and cwd identify',
            "header id cannot name a storage path",
        ),
    ),
    ProblemKind(
        "version-mismatch",
        Severity.STOPS_ALL,
        Scope.STORE,
        Fix.REPAIR,
        summary=tr("A session file's name does not fit what is in it, so DSH shows no sessions at all."),
        meaning=tr("The header's version is not the one in the file name, so listing fails."),
        cause=tr("The file was renamed or its header edited, in the hope of converting it."),
        remedy=REPAIR,
        says=("filename identifies v<a>, but its header identifies v<b>", "uses log format v<n>, "),
    ),
    ProblemKind(
        "retired-header-field",
        Severity.STOPS_ALL,
        Scope.STORE,
        Fix.REPAIR,
        summary=tr("A session was made by an early test version of DSH, and now DSH shows no sessions at all."),
        meaning=tr("The header has sandboxMode or approvalPolicy, so listing fails."),
        cause=tr("The log was written by a pre-release of DSH."),
        remedy=REPAIR,
        says=("session header uses retired policy baseline fields",),
    ),
    ProblemKind(
        "unreadable",
        Severity.STOPS_ALL,
        Scope.STORE,
        Fix.BY_USER,
        summary=tr("A file or folder cannot be read."),
        meaning=tr("A directory or a log cannot be read. If DSH runs as the same user, its listing fails too."),
        cause=tr("DSH was once run as another user, often root; or the disk is failing."),
        remedy=tr("Check the owner and the permissions of the path."),
        says=("EACCES: permission denied", "EISDIR: illegal operation on a directory"),
    ),
)

FRAMING_KINDS = (
    refused_row(
        "zstd-structure",
        fix=Fix.REPAIR_WITH_LOSS,
        summary=tr("Part of the session's file is damaged."),
        meaning=tr("Where a zstd frame must start or go on, the file holds something else."),
        cause=tr("Power failed and left zeros, text was appended to the file, or it was unpacked and kept its name."),
        remedy=REPAIR,
        says=(
            "invalid frame magic at byte <byte>",
            "reserved frame-header bit at byte <byte>",
            "reserved block type at byte <byte>",
        ),
    ),
    refused_row(
        "zstd-frame-invalid",
        fix=Fix.REPAIR_WITH_LOSS,
        summary=tr("Part of the session's file is damaged."),
        meaning=tr("A complete frame does not decode or fails its checksum. The events in it are lost."),
        cause=tr("The disk or a transfer changed some bytes."),
        remedy=tr("Restore the file from a backup if there is one. Otherwise see `dsh-triage repair --allow-loss`."),
        says=("frame at byte <byte> failed validation",),
    ),
    ProblemKind(
        "zstd-frame-overrun",
        Severity.DROPS_ROWS,
        Scope.ROW,
        Fix.REPAIR_WITH_LOSS,
        summary=tr("The session's file is damaged in the middle, and DSH would throw away all that follows."),
        meaning=tr(
            "A frame's length reaches past the end of the file, although whole frames follow it. DSH takes all of "
            "them for an unfinished write, and cuts them off when it next appends."
        ),
        cause=tr("A changed byte in a block header, or a writer that went on after a half-written frame."),
        remedy=tr("Do not resume the session before you have copied or repaired it."),
    ),
    refused_row(
        "zstd-header-frame",
        fix=Fix.REPAIR,
        summary=tr("The session's file was compressed again in a way that DSH cannot read."),
        meaning=tr("The first frame is not exactly the header line."),
        cause=tr("The log was unpacked and packed again with the zstd command, which makes one frame of it all."),
        remedy=tr("`dsh-triage repair` frames it again, with no loss."),
        says=("first frame is not exactly one header line",),
    ),
    refused_row(
        "zstd-torn-record",
        fix=Fix.REPAIR,
        summary=tr("The session's file was compressed again in a way that DSH cannot read."),
        meaning=tr(
            "The complete frames end in the middle of a line. DSH says the same of a bad row in a complete frame."
        ),
        cause=tr("The log was packed by hand without its last newline."),
        remedy=REPAIR,
        says=(_TORN_RECORD,),
    ),
    refused_row(
        "missing-header",
        fix=Fix.REPAIR_WITH_LOSS,
        summary=tr("The start of the session's file is missing or cannot be read."),
        meaning=tr("Line 1 is not a session header, or the file is empty."),
        cause=tr("The first line was removed, an editor added a byte order mark, or the file is not a DSH log."),
        remedy=tr("`dsh-triage repair` rebuilds a header where the path and the events allow it."),
        says=(
            "empty or header-less session log",
            "empty or header-less Zstandard session log",
            "header line is not valid JSON",
            "first line is not a JSON object",
            "first line is not a session header",
        ),
    ),
    refused_row(
        "invalid-header",
        fix=Fix.REPAIR,
        summary=tr("The session's details, at the start of its file, are not what DSH expects."),
        meaning=tr(
            "The header has a key that its format does not know, lacks one that it needs, or has one of the wrong type."
        ),
        cause=tr("A fork of DSH, an importer or a hand edit."),
        remedy=tr("`dsh-triage repair` restores it from the path and the events."),
        says=(
            "first line is not a session header",
            "header version is not a non-negative safe integer",
            "released v<n> header <field> must",
            "released v<n> physical header",
            "expected released v<n> physical Session header",
        ),
    ),
    ProblemKind(
        "unsupported-version",
        Severity.UNJUDGED,
        Scope.ROW,
        Fix.BY_USER,
        summary=tr("A newer DSH wrote this session, so it cannot be checked here."),
        meaning=tr("The log is in a newer format than V4. It can be browsed, but is not judged by our rules."),
        cause=tr("A newer DSH wrote or converted it."),
        remedy=tr("Open it with that DSH. The release that these rules follow refuses it."),
        says=("uses log format v<n>, but this harness reads only v4",),
    ),
    ProblemKind(
        "invalid-row",
        Severity.DROPS_ROWS,
        Scope.ROW,
        Fix.REPAIR_WITH_LOSS,
        summary=tr("A line of the session's file cannot be read."),
        meaning=tr(
            "A line is not JSON, or not an event: type, seq, time and data, and no keys but ignorable, surfaceOp and "
            "sourceEventSeqs beside them."
        ),
        cause=tr("A hand edit, an interrupted write with more rows behind it, or a plugin that adds keys to events."),
        remedy=REPAIR,
        says=(
            "unparsable committed event at line <line>",
            "row <line> is not valid JSON",
            "row <row> must be an object",
            "row <row> must be a JSON object",
            "row <row> lacks required field",
            "row <row> has unexpected field",
            "row <row> type must be a string",
            "row <row> time must be a safe integer",
            "row <row> ignorable must be true when present",
            "-chunks row <row> ",
            "session/end-seed <seq> data must be an object",
            "seed event at index <seq> has an invalid event envelope",
            "invalid committed event at line <line>",
            _TORN_RECORD,
        ),
    ),
    ProblemKind(
        "source-seqs-encoding",
        Severity.DROPS_ROWS,
        Scope.ROW,
        Fix.REPAIR,
        summary=tr("A message points to earlier records in a way that DSH does not accept."),
        meaning=tr("sourceEventSeqs is not a list of distinct earlier seqs, or of ascending ranges of them."),
        cause=tr("Events were removed and renumbered without moving the references to them."),
        remedy=REPAIR,
        says=(
            "sourceEventSeqs must be an array",
            "sourceEventSeqs range must be a [start, end] pair",
            "sourceEventSeqs range exceeds its event seq",
            "sourceEventSeqs ranges must contain unique earlier seqs",
            "sourceEventSeqs ranges must be strictly increasing",
            "sourceEventSeqs exceeds its event seq",
            "sourceEventSeqs member must be a non-negative safe integer",
            "invalid committed event at line <line>",
            _TORN_RECORD,
        ),
    ),
    ProblemKind(
        "seq-gap",
        Severity.DROPS_ROWS,
        Scope.ROW,
        Fix.REPAIR_WITH_LOSS,
        summary=tr("The session's records are out of order, or some are missing."),
        meaning=tr("An event's seq is not one more than the seq before it."),
        cause=tr("If seqs go back, two DSH processes wrote to the session. If they jump ahead, rows were lost."),
        remedy=tr("`dsh-triage repair` keeps the real history where writers collided. Lost rows need --allow-loss."),
        says=(
            "row <row> has seq gap (expected <a>, got <b>)",
            "invalid committed event at line <line>",
            _TORN_RECORD,
            "seq gap in committed region",
            "committed region at line <line> (expected <a>, got <seq>)",
        ),
    ),
    ProblemKind(
        "torn-tail",
        Severity.WARNING,
        Scope.ROW,
        Fix.NONE,
        summary=tr("The last thing that DSH was writing is unfinished."),
        meaning=tr("The file ends in an unfinished frame or line, which DSH leaves out."),
        cause=tr("DSH is writing just now, or died in the middle of a write."),
        remedy=tr("Nothing: DSH cuts it off when it next appends."),
    ),
    ProblemKind(
        "stale-generation",
        Severity.WARNING,
        Scope.STORE,
        Fix.BY_USER,
        summary=tr("You went on with this session in an older DSH, and the newer DSH does not show that part."),
        meaning=tr("An older generation has events that the newer one lacks. DSH reads only the newer."),
        cause=tr("An older DSH release went on with the session after a newer one had converted it."),
        remedy=tr("Compare the generations in the explorer, and export the older to keep what it adds."),
    ),
    ProblemKind(
        "limit-exceeded",
        Severity.UNJUDGED,
        Scope.ROW,
        Fix.BY_USER,
        summary=tr("The session is too large or too damaged to be checked to the end."),
        meaning=tr("The log is past one of the limits of dsh-triage, so it was not fully judged."),
        cause=tr("The file is not a DSH log, is mostly damage, or has one problem very many times."),
        remedy=tr("Repair what is reported, and check again."),
    ),
)
