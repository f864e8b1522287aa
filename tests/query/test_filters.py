import pytest

from dsh_triage.errors import TriageError
from dsh_triage.query.filters import Filter, complete
from tests.query.samples import rows_in, shop, store


def passing(root, text, version=4, marks=None):
    return list(filter(Filter(text).test(marks), rows_in(store(root, shop(), version))))


@pytest.mark.parametrize("version", [0, 3, 4])
@pytest.mark.parametrize(
    ("text", "types"),
    [
        ("tool:bash", ["tool/call", "tool/result"]),
        ("type:tool/* tool:bash turn:1..5 is:error -type:step/*", ["tool/result"]),
        ("is:error", ["tool/result", "tool/result"]),
        ("is:error -tool:bash,read", []),
        ("turn:2 type:turn", ["turn/start", "turn/end"]),
        ("turn:>1 is:prompt", ["user/message"]),
        ("turn:..1 step:2 type:tool/call type:step/end", ["tool/call", "step/end"]),
        ('is:result "no such"', ["tool/result"]),
        ("source:user text:^ship", ["user/message"]),
        ("line:1", ["session"]),
        ("size:1m..", []),
    ],
)
def test_terms_stack_in_every_format(root, version, text, types):
    assert [row.type for row in passing(root, text, version)] == types


def test_marks_come_from_the_caller(root):
    assert [row.line for row in passing(root, "is:problem", marks={"problem": {4}, "detour": {5}})] == [4]


def test_a_seq_inside_a_packed_row_finds_that_row(root):
    packed = next(row for row in rows_in(store(root, shop(), 0)) if "seq0" in row.value and row.value["data"]["dt"])
    assert [row.line for row in passing(root, f"seq:{packed.seq + 1}", 0)] == [packed.line]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tpye:x", "Did you mean type:"),
        ("is:eror", "Did you mean is:error"),
        ("turn:x", "not a number or a range"),
        ("turn:..", "not a number or a range"),
        ("turn:5..3", "try turn:3..5"),
        ("tool:", "needs calls and results of a tool"),
        ('text:"open', "never closed"),
        ("text:(", "not a regular expression"),
        ("-", "needs a word"),
    ],
)
def test_a_bad_term_is_explained(text, message):
    with pytest.raises(TriageError, match=message):
        Filter(text)


def test_completion_finishes_the_last_term():
    assert complete("is:error -to") == ["is:error -tool:"]
    assert complete("tool:read,b", tools=["bash", "read", "b\x1b"]) == ["tool:read,bash"]
    assert complete("type:to", types=["tool/call", "turn/end"]) == ["type:tool/*", "type:tool/call"]
