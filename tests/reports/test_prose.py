import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from dsh_triage.render.prose import inert_markdown

WITH_TABLES = MarkdownIt().enable(["table", "strikethrough"])
PIECES = [
    *("<img src=x>", "<!--", "</details>", "![a](http://x/y)", "[a](b)", "[a]", "[a]: b", "<http://x>", "www.x.com"),
    *("&lt;b&gt;", "a@b.com", "`", "``", "```", "~~~", "\\", "|", "|-|-|", "-", "- ", "1. ", "> ", "#", "=", "*", "**"),
    *("_", "~~", "\n", "\n", "\n\n", " ", "    ", "\t", "\r", "word"),
]


@pytest.mark.parametrize(
    "reply",
    [
        "Use **`round`** on *each* line_total, ~~not~~ 2 * 3 < 7 & so on.\nNext line.",
        "- one\n- two\n  1. deep\n  2. deeper\n\n> quoted\n\n---",
        "```python\nif a < b:\n    print('[x](y)')\n```",
        "| a | b |\n|:-:|--:|\n| `x \\| y` | **2** |",
        "3. 第三步：运行测试。\n4. 完成",
    ],
)
def test_a_reply_looks_as_it_did(reply):
    def looks(text):
        return "".join(WITH_TABLES.render(text).replace("<p>", "").replace("</p>", "").split("\n"))

    assert looks(inert_markdown(reply)) == looks(reply)


def test_headings_stay_below_the_turns_and_addresses_become_code():
    reply = "# Done\nSee [the docs](https://example.com/a_b) or www.example.com.\n```mermaid\nx\n```"
    expected = "### Done\n\nSee \\[the docs\\](`https://example.com/a_b`) or `www.example.com`.\n\n```text\nx\n```"
    assert inert_markdown(reply) == expected


@pytest.mark.parametrize("reply", ["> " * 30 + "deep", "*a " * 2000 + "b" + " a*" * 2000, "x" * 50_001], ids=len)
def test_what_cannot_be_parsed_whole_is_kept_as_code(reply):
    assert inert_markdown(reply) == f"```text\n{reply}\n```"


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_no_reply_becomes_html_a_link_or_an_image_or_swallows_what_follows(reply):
    for parser in (MarkdownIt(), WITH_TABLES):
        page = parser.parse(f"{inert_markdown(reply)}\n\n## Turn 2")
        leaves = [leaf for token in page for leaf in token.children or [token]]
        assert not {leaf.type for leaf in leaves} & {"html_block", "html_inline", "link_open", "image"}
        assert not any(leaf.type == "text" and "://x" in leaf.content for leaf in leaves)
        assert (page[-3].tag, page[-3].level, page[-2].content) == ("h2", 0, "Turn 2")
