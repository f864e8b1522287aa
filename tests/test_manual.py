"""The Markdown pages link only to what exists, and show only the commands and flags that there are."""

import re
from collections import Counter
from functools import cache
from pathlib import Path
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt

from dsh_triage.cli.parsers import COMMANDS, command_parser, explorer_parser

PROJECT = Path(__file__).parents[1]
PAGES = sorted([*PROJECT.glob("*.md"), *PROJECT.glob("docs/**/*.md")])
EXPLORER = ""
DSHS_OWN_FLAGS = {"--port"}
_FLAG = re.compile(r"(?<![\w=-])--?[A-Za-z][\w-]*")


def name_of(page):
    return page.relative_to(PROJECT).as_posix()


@cache
def tokens_of(page):
    """Each block, followed by what is inside it."""
    blocks = MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def links_of(page):
    """The file and the anchor of each relative link or picture."""
    addresses = (token.attrGet("href") or token.attrGet("src") for token in tokens_of(page))
    places = (unquote(address).partition("#") for address in addresses if address and ":" not in address)
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in places]


@cache
def anchors_of(page):
    """As GitHub makes them."""
    tokens = tokens_of(page)
    headings = (tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open")
    counts = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)
    return {f"{anchor}-{n}" if n else anchor for anchor, count in counts.items() for n in range(count)}


@cache
def flags_of(command):
    parser = command_parser(command) if command else explorer_parser()
    return {flag for action in parser._actions for flag in action.option_strings}


def calls_in(page):
    """The command and the flags of all code that begins with `dsh-triage` or, in a sentence, a command or a flag.

    The pages for developers are about other programs too, so there only the first counts.
    """
    is_about_ours = page.parent.name != "developers"
    for token in tokens_of(page):
        if token.type not in ("code_inline", "fence") or token.info not in ("", "sh"):
            continue
        for line in token.content.splitlines():
            for code in re.split(r" #|&&| \| | > |\$\(|\)", re.sub(r"'[^']*'", "TEXT", line)):
                first, second, *_ = *code.split(), "", ""
                if first.rpartition("/")[2] == "dsh-triage":
                    yield second if re.fullmatch("[a-z]+", second) else EXPLORER, set(_FLAG.findall(code))
                elif is_about_ours and token.type == "code_inline" and (first in COMMANDS or first.startswith("--")):
                    yield first if first in COMMANDS else None, set(_FLAG.findall(code))


def unknown_in(page):
    any_flag = DSHS_OWN_FLAGS.union(*map(flags_of, (EXPLORER, *COMMANDS)))
    for command, flags in calls_in(page):
        if command not in (None, EXPLORER, *COMMANDS):
            yield command
        else:
            yield from sorted(flags - (any_flag if command is None else flags_of(command)))


def broken_links_in(page):
    for target, anchor in links_of(page):
        if not (target.exists() and (not anchor or anchor in anchors_of(target))):
            yield f"{target.name}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_link_leads_somewhere(page):
    assert list(broken_links_in(page)) == []


def test_every_page_is_linked_from_another():
    linked = {target for page in PAGES for target, _ in links_of(page) if target != page}
    assert set(PAGES) - linked == set()


@pytest.mark.parametrize("page", [page for page in PAGES if page.name != "CHANGELOG.md"], ids=name_of)
def test_every_command_and_flag_that_is_shown_exists(page):
    """The changelog also names those that are gone."""
    assert list(unknown_in(page)) == []


@pytest.mark.parametrize("command", COMMANDS)
def test_the_reference_has_every_command_with_its_flags(command):
    calls = list(calls_in(PROJECT / "docs/reference/commands.md"))
    shared = set().union(*(flags for name, flags in calls if name is None))
    [own] = [flags for name, flags in calls if name == command and flags] or [set()]
    assert command in dict(calls)
    assert {flag for flag in flags_of(command) if flag.startswith("--")} <= own | shared


def test_mistakes_in_a_page_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# 修复 it\n[a](#修复-it) [b](#other) ![c](gone.svg) `--strict` `ls --apply` `git apply -R`\n"
        "```sh\ndsh-triage mend\ndsh-triage check --json -x  # --why\n```\n",
        encoding="utf-8",
    )
    assert list(broken_links_in(page)) == ["page.md#other", "gone.svg#"]
    assert list(unknown_in(page)) == ["--strict", "--apply", "mend", "-x"]
