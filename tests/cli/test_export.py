import pytest
from markdown_it import MarkdownIt

from dsh_triage import api
from dsh_triage.analysis.cache import cache_directory
from dsh_triage.log import limits
from tests.harness.logs import LogBuilder, snapshot, stored_pieces, write_log
from tests.query.samples import shop, store

HOSTILE = "```\n# heading <img src=x> [a](http://x) \x1b[2J\n````\n</details> `"


def test_a_refused_log_becomes_a_transcript_with_its_finding_in_place(root, cli):
    log = shop()
    next(event for event in log.events if event["data"].get("step") == 2)["data"]["step"] = 7
    store(root, log)
    result = cli("export", "shop", "--sessions-root", root)
    assert result.status == 0
    parts = [
        "DSH refuses this log",
        "bash ✗ exit 1",
        "> ✗ **step-numbering**",
        "```diff",
        "-b = 2\n+b = 5",
        "## Turn 2",
    ]
    assert sorted(parts, key=result.out.index) == parts


def test_log_text_stays_text_in_markdown(root, cli):
    log = LogBuilder("id", cwd="/" + HOSTILE)
    with log.turn(HOSTILE):
        log.use(HOSTILE, {HOSTILE: HOSTILE}, HOSTILE, error=HOSTILE, text=HOSTILE, reasoning=HOSTILE)
        log.user(HOSTILE, HOSTILE)
        log.title(HOSTILE)
    log.add(HOSTILE, {})
    log.add("turn/start", {"turn": HOSTILE})
    log.end_turn("error", error={"message": HOSTILE})
    out = cli("export", log.write(root)).out
    tokens = [leaf for token in MarkdownIt().parse(out) for leaf in token.children or [token]]
    assert {token.type for token in tokens if "heading" in token.content or "img" in token.content} == {
        "fence",
        "code_inline",
    }
    assert "\n\\</details\\> \\`\n" in out
    assert "\x1b" not in out


def test_jsonl_is_the_decoded_file_byte_for_byte(root, tmp_path, cli):
    rows = [*shop().rows, b"", b"not \xff JSON"]
    assert cli("export", write_log(root, rows), "--out", tmp_path / "out.jsonl").status == 0
    assert (tmp_path / "out.jsonl").read_bytes() == b"".join(stored_pieces(rows, compressed=False))


@pytest.mark.parametrize("flag", ["--format=jsonl", "--redact"])
def test_jsonl_says_what_it_leaves_out(root, cli, flag):
    path = shop().write(root)
    path.write_bytes(path.read_bytes() + bytes(40))
    result = cli("export", path, flag)
    assert "left out what cannot be decoded" in result.err
    assert result.out.count("\n") == len(shop().rows)


def test_a_file_is_replaced_only_by_force(root, tmp_path, cli):
    out = tmp_path / "notes.md"
    out.write_text("mine")
    refused = cli("export", shop().write(root), "--out", out)
    assert (refused.status, out.read_text()) == (2, "mine")
    assert "--force" in refused.err
    assert cli("export", root, "--out", out, "--force").status == 0
    assert "Ship it" in out.read_text(encoding="utf-8")


@pytest.mark.parametrize("flags", [[], ["--redact"]])
def test_nothing_is_written_into_a_store_or_over_the_source(root, tmp_path, user_home, cli, flags):
    path = shop().write(root)
    lone = tmp_path / "lone.jsonl"
    lone.write_bytes(path.read_bytes())
    (tmp_path / "link").symlink_to(root)
    (user_home / ".dsh/sessions").mkdir(parents=True)
    before = snapshot(tmp_path)
    attempts = [(path, root), (path, path), (path, tmp_path / "link/x"), (lone, lone), (lone, path.parent / "x")]
    for source, out in [*attempts, (lone, user_home / ".dsh/sessions")]:
        assert cli("export", source, "--out", out, "--force", *flags).status == 2
    assert snapshot(tmp_path) == before


def test_several_sessions_need_a_directory(root, tmp_path, cli):
    shop("one").write(root)
    shop("two").write(root)
    assert "that is 2 sessions" in cli("export", root).err
    assert cli("export", root, "--out", tmp_path / "all").status == 0
    assert sorted(path.name for path in (tmp_path / "all").iterdir()) == ["one.md", "two.md"]


def test_a_lone_file_becomes_a_root_that_dsh_lists(root, tmp_path, cli, oracle):
    lone = shop().write(root).rename(tmp_path / "from a friend.bin")
    assert "same problems" in cli("export", lone, "--redact", "--out", tmp_path / "report").out
    listing = oracle.listing(tmp_path / "report")
    assert (len(listing.ids), listing.error) == (1, None)


def test_a_misplaced_session_stays_misplaced(root, tmp_path, cli):
    shop().write(root).parent.rename(root / "--home-dev-shop--" / "renamed")
    cli("export", root, "--redact", "--out", tmp_path / "report")
    assert "path-mismatch" in cli("check", tmp_path / "report", "--json").out


@pytest.mark.parametrize("filler", [b"", b"7"], ids=["blank", "no object"])
def test_markdown_and_redaction_stop_where_check_stops(root, cli, monkeypatch, filler):
    monkeypatch.setattr(limits, "MAX_UNREADABLE_ROWS", 100)
    monkeypatch.setattr("dsh_triage.log.reader._PLAIN_PIECE_BYTES", 1024)
    header, *events = shop().rows
    path = write_log(root, [header, *[filler] * 9000, *events], compressed=False)
    transcript, redacted = cli("export", path), cli("export", path, "--redact")
    assert ("100 rows are unreadable" in transcript.out, "**User**" in transcript.out) == (True, False)
    assert transcript.out.count("\n") < 40
    assert (redacted.status, redacted.out, "100 rows are unreadable" in redacted.err) == (2, "", True)


def test_the_api_takes_paths_as_strings(root, tmp_path):
    shop().write(root)
    (session,) = api.select(sessions_root=root).sessions
    api.export_file(session.current, str(tmp_path / "out.md"))
    (copy,) = api.export_redacted_root([session], str(tmp_path / "report")).values()
    assert "Ship it" in (tmp_path / "out.md").read_text(encoding="utf-8")
    assert copy.is_relative_to(tmp_path / "report")


KEY = "sk-" + "3f2b8c1e9d4a4f6b" * 2


def with_keys():
    log = LogBuilder("keyed")
    with log.turn(f"My key is {KEY}"):
        log.use("bash", {"command": f"echo {KEY}"}, f"TOKEN=ghp_{'a1B2c3D4e' * 4}", text=f"I use **{KEY}**.")
    log.start_turn(f"Again, {KEY}")
    return log


def test_markdown_masks_keys_and_says_how_many(root, cli):
    result = cli("export", with_keys().write(root))
    assert KEY[:12] not in result.out and "ghp_" not in result.out and "MASKED-KEY-4f6b" in result.out
    assert "2 keys or passwords are masked" in result.err


def test_jsonl_keeps_keys_and_says_so(root, tmp_path, cli):
    result = cli("export", with_keys().write(root), "-o", tmp_path / "out.jsonl")
    assert KEY in (tmp_path / "out.jsonl").read_text() and "holds 2 keys" in result.err
    assert cli("export", shop().write(root), "--format", "jsonl").err == ""


def test_no_key_is_listed_or_cached(root, cli, monkeypatch):
    monkeypatch.setattr("dsh_triage.analysis.cache.Cache.identity", lambda *_: b"settled")
    with_keys().write(root)
    shown = [cli(command, "--sessions-root", root, "--json").out for command in ("ls", "interrupted")]
    cached = [entry.read_bytes().decode("latin-1") for entry in cache_directory().rglob("*") if entry.is_file()]
    assert all("MASKED-KEY" in text and KEY[:12] not in text for text in [*shown, "".join(cached)])


@pytest.mark.parametrize("words", [["out.html"], ["out.csv"], ["out.pdf", "--redact"], ["out.md", "--format", "jsonl"]])
def test_a_name_that_promises_another_format_is_refused(root, tmp_path, cli, words):
    result = cli("export", shop().write(root), "-o", tmp_path / words[0], *words[1:])
    assert result.status == 2 and not (tmp_path / words[0]).exists()


@pytest.mark.parametrize("words", [["sk-"], ["9d4a"], ["My key"], ["sk-", "--said"], ["sk-", "--json"]])
def test_a_search_that_matches_a_part_of_a_key_shows_none_of_it(root, cli, words):
    with_keys().write(root)
    out = cli("grep", *words, "--sessions-root", root).out
    assert "MASKED-KEY-4f6b" in out and "3f2b" not in out
