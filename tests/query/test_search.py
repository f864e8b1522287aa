import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_triage.errors import TriageError
from dsh_triage.log.rows import Damage, DamagedRow, Row
from dsh_triage.query.search import Search, searchable_text
from tests.query.samples import row_of


def said(text):
    return row_of({"type": "user/message", "seq": 0, "data": {"content": [{"type": "text", "text": text}]}})


@pytest.mark.parametrize(
    ("pattern", "text", "found"),
    [
        ("discount", "The Discount", True),
        ("Discount", "the discount", False),
        (r"\Sount", "DISCOUNT", True),
        ("école", "ÉCOLE", True),
        ("购物车", "修复购物车", True),
        ('say "hi"', 'say "hi"', True),
        (r"one\ntwo", "one\ntwo", True),
        ("^two$", "one\ntwo\nthree", True),
        ("ntwo", "one\ntwo", False),
        (r"C:\\work", "C:\\work", True),
        ("colou?r|tax", "color", True),
    ],
)
def test_a_pattern_is_matched_against_decoded_text(pattern, text, found):
    assert Search(pattern).matches(said(text)) is found


def test_escapes_in_the_row_and_in_a_calls_arguments_are_decoded():
    value = {"type": "tool/call", "data": {"name": "笔记", "arguments": json.dumps({"command": 'echo "超时"'})}}
    row = Row(2, json.dumps(value).encode(), value)
    assert Search("笔记").matches(row)
    assert str(Search("超时").excerpt(row)) == 'echo "超时"'


def test_a_word_split_between_deltas_is_found():
    assert Search("layers").matches(row_of({"type": "text-chunks", "data": {"dt": [0], "texts": ["three lay", "ers"]}}))


def test_keys_json_fragments_and_damaged_rows_are_searched():
    row = row_of({"type": "tool/result", "data": {"isError": True}})
    assert Search("isError").matches(row)
    assert Search('"isError":true').matches(row)
    assert Search("half a li").matches(DamagedRow(3, b'{"text":"half a li', Damage.BAD_LINE, "not JSON"))


def test_an_excerpt_is_short_and_safe():
    excerpt = pickle.loads(pickle.dumps(Search("needle"))).excerpt(said("x" * 9999 + "\x1b[2J needle " + "y" * 9999))
    assert excerpt.match == "needle"
    assert len(str(excerpt)) < 140
    assert "\x1b" not in str(excerpt)


@pytest.mark.parametrize("pattern", ["total(", "*a", "a{99999999999999999999}", ""])
def test_a_bad_pattern_is_explained(pattern):
    with pytest.raises(TriageError, match=r"not a regular expression|empty"):
        Search(pattern)


@given(
    st.lists(st.sampled_from([*'abA"/é中|?*.^$', "\\n", "(a|b)", "[ab]", "{0}", r"\b"]), min_size=1, max_size=4),
    st.lists(st.text('abAB"/\n\\éÉ中', max_size=6), min_size=20, max_size=20),
)
def test_the_quick_test_on_bytes_never_hides_a_match(pieces, texts):
    try:
        search = Search("".join(pieces))
    except TriageError:
        return
    for row in map(said, texts):
        assert search.matches(row) is bool(search.regex.search(searchable_text(row)))
