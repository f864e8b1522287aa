import json
from dataclasses import replace

import pytest

from dsh_triage.analysis.single_pass import analyse
from dsh_triage.log.frames import Flaw, Frames
from dsh_triage.log.old.payloads import PAYLOADS
from dsh_triage.log.writer import encode_row, pack_frame
from dsh_triage.redaction import allowed
from dsh_triage.redaction.rows import RowRedactor
from dsh_triage.redaction.stand_ins import StandIns
from dsh_triage.reports.export import export_redacted_root
from dsh_triage.schema.event_types import KNOWN_TYPES
from dsh_triage.settings import Thresholds
from dsh_triage.store.targets import select
from tests.harness.logs import LogBuilder, read_rows, stored_pieces, write_log
from tests.log.old.tolerated import TOLERATED
from tests.query.samples import row_of, rows_in, shop, store
from tests.redaction.payload_examples import MARKER, every_payload
from tests.rules.examples import EXAMPLES


def redacted(*values):
    redactor = RowRedactor(StandIns())
    rows = [redactor.redact(row_of(value)) for value in values]
    redactor.settle()
    return rows


def judgement(file):
    analysis = analyse(file, Thresholds())
    findings = {(finding.code, finding.line) for finding in analysis.issues + analysis.warnings}
    return analysis.verdict, findings, [(signal.kind, signal.evidence.lines) for signal in analysis.detours.signals]


def copies_of(target, out):
    places = export_redacted_root(select([target]).sessions, out)
    return {file: replace(file, path=path) for file, path in places.items()}


def planted(value, everywhere):
    """A marker in every string and beside every key; or, `everywhere`, in the keys and the type as well."""
    if isinstance(value, dict):
        kept = {key: item for key, item in value.items() if key == "type" and not everywhere}
        return (
            {key + MARKER * everywhere: planted(item, everywhere) for key, item in value.items()}
            | kept
            | {MARKER: 424242}
        )
    if isinstance(value, list):
        return [planted(item, everywhere) for item in value]
    if isinstance(value, str) and value.startswith('{"') and value.endswith("}"):
        return json.dumps(planted(json.loads(value), everywhere))
    return value + MARKER if isinstance(value, str) else value


@pytest.mark.parametrize("everywhere", [False, True])
def test_no_planted_marker_gets_out(recorded, root, tmp_path, cli, everywhere):
    rows = [row for path in recorded.logs() for row in read_rows(path)]
    rows += [row.value for row in rows_in(store(root, shop(), 0))] + every_payload()
    lines = [planted(row, everywhere) for row in rows] + every_payload() + [b"not JSON " + MARKER.encode()]
    path = root / f"--{MARKER}--" / MARKER / "session.v4.jsonl.zstd"
    path.parent.mkdir(parents=True)
    path.write_bytes(b"".join(stored_pieces(lines)) + MARKER.encode() * 3)

    printed = cli("export", path, "--redact").out
    assert cli("export", path, "--redact", "--out", tmp_path / "out").status == 0
    (copy,) = (tmp_path / "out").glob("*/*/*")
    written = cli("export", copy, "--format", "jsonl").out
    assert printed.count("\n") == written.count("\n") == len(lines)
    for output in (printed, written, str(copy), copy.read_bytes().decode("latin-1")):
        assert MARKER not in output
        assert ":424242" not in output


def test_every_event_type_keeps_the_shape_that_dsh_demands():
    assert allowed.PAYLOADS.keys() >= KNOWN_TYPES
    for before, after in zip(every_payload(), redacted(*every_payload()), strict=True):
        for shape in filter(None, (table.get(before["type"]) for table in PAYLOADS.values())):
            faults = [[(fault.kind, fault.rule) for fault in shape.faults(row["data"])] for row in (before, after)]
            assert faults[0] == faults[1], (before, after)


def test_a_format_constant_in_free_text_or_in_a_plugins_payload_is_content():
    log = LogBuilder()
    with log.turn("completed"):
        log.use("my_tool", {"pin": 1234, "command": "append", "deep": {"turn": 7}}, "user")
    log.add("plugin/note", {"turn": 1, "kind": "completed", "type": "text"}, ignorable=True)
    *events, note = redacted(*log.events)
    by_type = {event["type"]: json.dumps(event["data"]) for event in events}
    assert "completed" in by_type["turn/end"]
    assert "completed" not in by_type["user/message"]
    assert not any(word in by_type["tool/call"] for word in ("my_tool", "pin", ":1234,", "append", ":7}"))
    assert not any(word in json.dumps(note["data"]) for word in ("turn", "kind", "completed", "text"))


def test_equal_strings_get_equal_stand_ins_that_differ_in_each_export():
    titles = [{"type": "session/title", "data": {"title": title}} for title in ("yes", "no", "yes", "", "cut \ud83d")]
    yes, no, again, empty, cut = (row["data"]["title"] for row in redacted(*titles))
    assert yes == again != no
    assert (empty, cut[-1], len(yes)) == ("", "\ud83d", len(no))
    assert redacted(titles[0])[0]["data"]["title"] != yes


def test_arguments_that_differ_only_in_spacing_still_differ():
    calls = [
        {"type": "tool/call", "data": {"arguments": text}} for text in ('{"a":1}', '{"a": 1}', '{ "a":1}', '{"a":1 }')
    ]
    written = [row["data"]["arguments"] for row in redacted(*calls)]
    assert len(set(written)) == 4
    assert all(json.loads(text) == json.loads(written[0]) for text in written)


@pytest.mark.parametrize("rule", sorted(EXAMPLES.keys() - {"old-id-collision", "limit-exceeded"}))
def test_the_example_of_each_rule_fails_the_same_way_when_redacted(rule, root, tmp_path, oracle):
    EXAMPLES[rule](root)
    for file, copy in copies_of(root, tmp_path / "out").items():
        assert judgement(copy) == judgement(file)
        assert oracle.judge(copy.path).verdict == analyse(file).verdict


@pytest.mark.parametrize("version", [0, 1, 2, 3, 4])
def test_dsh_opens_a_redacted_log_of_any_format_and_its_detours_show(version, root, tmp_path, oracle):
    log = shop()
    with log.turn("again"):
        for second in range(4):
            log.use("bash", {"command": "make"}, f"failed at 10:00:0{second} ({log.time})\n[exit code: 2]")
        for _ in range(4):
            log.use("bash", {"command": "sleep 5; cat status"}, "pending")
        log.say("Let me check. That is odd. " * 40 + "Let me")
    file = store(root, log, version)
    copy = copies_of(root, tmp_path / "out")[file]
    assert oracle.judge(copy.path.parent).verdict == "opens"
    assert judgement(copy) == judgement(file)
    assert [kind for kind, _ in judgement(copy)[2]] == ["retry-storm", "output-loop"]


@pytest.mark.parametrize("form", TOLERATED)
def test_an_early_form_that_dsh_converts_is_still_converted_when_redacted(form, root, tmp_path, oracle):
    versions, build = TOLERATED[form]
    write_log(root, build(versions[0]))
    ((file, copy),) = copies_of(root, tmp_path / "out").items()
    assert oracle.judge(copy.path).verdict == "opens"
    assert judgement(copy) == judgement(file)


def _flipped(frame, at, bits):
    return frame[:at] + bytes([frame[at] ^ bits]) + frame[at:][1:]


_BIG_LINES = b"".join(encode_row({"type": "x", "n": number}) + b"\n" for number in range(20_000))
DAMAGE = {
    "zeros": (Flaw.MAGIC, lambda frame: [bytes(50), frame]),
    "descriptor": (Flaw.DESCRIPTOR, lambda frame: [_flipped(frame, 4, 0x08), frame]),
    "block": (Flaw.BLOCK, lambda frame: [frame[:4] + b"\x00\x58\x06\x00\x00", frame]),
    "checksum": (Flaw.INVALID, lambda frame: [_flipped(frame, -1, 1), frame]),
    "overrun": (Flaw.OVERRUN, lambda frame: [frame[:4] + b"\x00\x58\x04\xf0\x0f", frame]),
    "torn": (Flaw.TORN, lambda frame: [frame[:-9]]),
    "torn checksum": (Flaw.TORN, lambda frame: [frame[:-2]]),
    "torn magic": (Flaw.TORN, lambda frame: [frame[:2]]),
    "torn after whole blocks": (Flaw.TORN, lambda frame: [pack_frame(_BIG_LINES)[:-20]]),
    "row across frames": (None, lambda frame: [pack_frame(b'{"type":"tu'), pack_frame(b'rn/end"}\n')]),
    "ends in mid-row": (None, lambda frame: [pack_frame(b'{"type":"tu')]),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_frames_and_their_damage_are_kept(name, root, tmp_path, oracle):
    flaw, damage = DAMAGE[name]
    file = store(root, shop())
    *frames, last = stored_pieces(shop().rows)
    file.path.write_bytes(b"".join(frames + damage(last)))
    copy = copies_of(root, tmp_path / "out")[file]

    def flaws(path):
        with path.open("rb") as stream:
            return [span.flaw for span in Frames(stream).spans()]

    assert flaw in flaws(file.path)
    assert flaws(copy.path) == flaws(file.path)
    assert judgement(copy) == judgement(file)
    assert oracle.judge(copy.path).verdict == oracle.judge(file.path).verdict


@pytest.mark.parametrize("name", ["recorded", "reported"])
def test_the_corpus_keeps_its_verdicts_findings_and_detours(name, corpus, tmp_path):
    copies = copies_of(corpus / name, tmp_path / "out")
    assert len(copies) >= 45
    assert [file for file, copy in copies.items() if judgement(copy) != judgement(file)] == []
