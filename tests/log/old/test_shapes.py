import pytest

from dsh_triage.log.old.admission import stored_faults
from dsh_triage.log.old.payloads import PAYLOADS
from dsh_triage.schema.references import map_references
from dsh_triage.schema.shapes import COUNT, SEQ, TEXT, TRUE, OneOf
from tests.log.old.samples import said
from tests.log.old.tolerated import TOLERATED


@pytest.mark.parametrize(
    ("shape", "fits", "misfits"),
    [
        (COUNT, [0, 1.0, 2**53 - 1], [True, -0.0, -1, 1.5, 2**53, float("inf"), "1", None]),
        (OneOf(1), [1, 1.0], [True, "1", [1]]),
        (TRUE, [True], [1, False]),
    ],
)
def test_numbers_are_judged_as_javascript_sees_them(shape, fits, misfits):
    assert [value for value in fits + misfits if shape.faults(value)] == misfits


def test_a_fault_gives_its_path_kind_and_expected_shape():
    message = said({"kind": "hint"}, {"type": "text", "text": 7, "cache": True})
    del message["id"]
    faults = PAYLOADS[0]["user/message"].faults(message)
    assert [(fault.kind, fault.path, fault.rule) for fault in faults] == [
        ("value", ("content", 0, "text"), None),
        ("extra", ("content", 0, "cache"), None),
        ("variant", ("source", "kind"), "old-source-kind"),
        ("missing", ("id",), None),
    ]
    assert faults[0].words() == "data.content[0].text is 7 but must be a string"
    assert faults[-1].expected is TEXT


def test_the_shape_of_a_member_follows_the_tag():
    retry = PAYLOADS[0]["llm/retry"]
    assert retry.member({"mode": "normal"}, "maxRetries") is not None
    assert retry.member({"mode": "always"}, "maxRetries") is None
    assert PAYLOADS[2]["command/done"].member({}, "sourceEventSeq") is SEQ


@pytest.mark.parametrize("name", [name for name, (versions, _) in TOLERATED.items() if 0 in versions])
def test_a_stored_row_in_an_early_form_has_no_faults(name):
    assert [fault for row in TOLERATED[name][1](0)[1:] for fault in stored_faults(0, row)] == []


def test_references_are_mapped_in_a_copy():
    data = {"shadowedRange": {"start": 1}, "shadowedSeqs": [1, 2], "shadowedTokenCount": 5}
    mapped = map_references("compaction/prune", data, lambda seq: seq + 10)
    assert mapped == {"shadowedRange": {"start": 11}, "shadowedSeqs": [11, 12], "shadowedTokenCount": 5}
    assert data["shadowedSeqs"] == [1, 2]
