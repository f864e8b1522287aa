import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from dsh_triage.text import safe_line, safe_text

ANY_TEXT = st.text(st.characters(codec=None, exclude_categories=()) | st.sampled_from("\x1b\x9b\r\n\t\u202e\ud83d"))


@given(ANY_TEXT)
def test_nothing_that_a_terminal_obeys_is_left(text):
    for shown in (safe_text(text).replace("\n", ""), safe_line(text), safe_line(text, 20)):
        assert not {unicodedata.category(character) for character in shown} & {"Cc", "Cs", "Zl", "Zp"}
        assert "\u202e" not in shown


def test_ordinary_text_is_kept():
    assert safe_text("笔记 👩‍💻 [b]x[/b]\r\nnext") == "笔记 👩‍💻 [b]x[/b]\nnext"
    assert safe_line("one\n  two\x1b", 20) == "one two␛"
    assert safe_line("x" * 5_000_000, 5) == "xxxx…"
