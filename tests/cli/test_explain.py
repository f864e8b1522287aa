import html
import json
import textwrap

import pytest

from dsh_triage import api
from dsh_triage.analysis import home_problems
from dsh_triage.catalogue import FAMILIES, KINDS
from dsh_triage.demo.builder import BuiltCall
from dsh_triage.demo.store import build_demo_store, demo_id
from tests.harness.logs import LogBuilder
from tests.harness.systems import needs_posix
from tests.repair.home.homes import small_home
from tests.rules.examples import EDITS, busy_log, find, put

WAYS = {
    "whole": str,
    "wrapped": lambda text: textwrap.fill(text, 40, break_long_words=False, break_on_hyphens=False),
    "wrapped inside words": lambda text: "\r\n".join(text[at : at + 17] for at in range(0, len(text), 17)),
    "json": json.dumps,
    "json in json": lambda text: json.dumps({"error": "400: " + json.dumps({"message": textwrap.fill(text, 30)})}),
    "coloured": "\x1b[31m{}\x1b[0m".format,
    "in Chinese": "本轮运行失败：{}请问怎么办？".format,
    "quoted": lambda text: textwrap.indent(textwrap.fill(text, 30), "> "),
    "from a page": html.escape,
    "after a long log": lambda text: "at some line of a trace\n" * 5000 + text,
}
pasted_every_way = pytest.mark.parametrize("as_pasted", WAYS.values(), ids=WAYS)


@pytest.fixture
def sick(root):
    """Two sessions with the same fault, the second of which has another before it."""
    paths = []
    for name, rules in (("one", ["tool-unresolved"]), ("two", ["step-numbering", "tool-unresolved"])):
        log = busy_log(name)
        for rule in rules:
            for edit in EDITS[rule]:
                edit(log)
        paths.append(log.write(root))
    return paths


def matches(result):
    return [(match["sessionId"], match["code"]) for match in result.json["matches"]]


def test_a_rule_id_needs_no_store(cli):
    result = cli("explain", "turn-scope")
    assert (result.status, "is outside an open turn" in result.out) == (0, True)


def test_a_wrong_rule_id_lists_near_ones(cli):
    result = cli("explain", "turn-skope")
    assert (result.status, "Near matches: turn-scope" in result.err) == (2, True)


@pasted_every_way
def test_a_pasted_error_leads_to_its_session_and_row(root, sick, oracle, cli, as_pasted):
    result = cli("explain", "--sessions-root", root, "--json", as_pasted(oracle.judge(sick[1]).error))
    assert (result.status, matches(result)) == (1, [("two", "step-numbering")])


def test_the_path_in_the_error_finds_a_store_that_is_not_the_default(root, sick, oracle, cli):
    error = oracle.judge(sick[0]).error.replace("<root>", str(root))
    assert matches(cli("explain", "--json", error)) == [("one", "tool-unresolved")]


def test_an_error_that_names_no_session_is_looked_for_in_all(root, sick, cli):
    result = cli("explain", "--sessions-root", root, "--json", "step/end leaves unresolved tool call call_0")
    assert matches(result) == [("one", "tool-unresolved"), ("two", "tool-unresolved")]


def test_without_a_store_the_rule_is_still_explained(cli):
    result = cli("explain", 'session "s": stored log is corrupt: PTC dispatch repeats subCallId')
    assert ("dispatch-duplicate" in result.out, "No session was searched" in result.out) == (True, True)


def ended_with(root, name, kind="error", **reason):
    log = LogBuilder(name, str(root.parent))
    log.start_turn("go")
    log.say("Working.")
    log.end_turn(kind, **reason)
    log.write(root)


def found(text, root):
    sightings = api.explain(text, sessions_root=str(root)).sightings
    return [(seen.entry.session.id, seen.finding.code) for seen in sightings]


def test_a_blocker_id_works_like_a_rule_id(cli):
    assert len(KINDS) == sum(map(len, FAMILIES.values()))
    (rule,) = cli("explain", "--json", "folder-gone").json["rules"]
    assert (rule["severity"], rule["remedy"]) == ("blocker", KINDS["folder-gone"].remedy)
    assert "folder-gone" in cli("explain").out


@pasted_every_way
def test_any_text_that_a_last_turn_ended_with_finds_that_session(root, as_pasted):
    message = '中转站 "east" 没有可用的渠道, try C:\\new later 🙏'
    ended_with(root, "relay", error={"code": "SERVER", "message": message})
    ended_with(root, "other", error={"code": "SERVER", "message": "Service is too busy"})
    assert found(as_pasted(message), root) == [("relay", "turn-error")]


@pytest.mark.parametrize(
    ("text", "session"),
    [
        ("QUOTA", "poor"),
        ("QUOTA: Insufficient Balance", "poor"),
        ("req_77f3", "busy"),
        ("Error: the upstream cluster is saturated, so come ba…", "busy"),
        ("the upstream cluster is saturated, so come back in a while (node 9)", "busy"),
        ("Stopped by policy no. 7", "hooked"),
    ],
)
def test_a_code_a_part_or_a_variant_of_the_text_is_enough(root, text, session):
    message = "the upstream cluster is saturated, so come back in a while (node 4)"
    ended_with(root, "poor", error={"code": "QUOTA", "message": "Insufficient Balance"})
    ended_with(root, "busy", error={"code": "SERVER", "message": message, "requestId": "req_77f3"})
    ended_with(root, "hooked", "aborted", reason={"kind": "hook", "reason": "Stopped by policy no. 7"})
    assert found(text, root) == [(session, "turn-error")]


def test_a_text_that_nothing_here_holds_is_an_error(root, cli):
    ended_with(root, "poor", error={"code": "QUOTA", "message": "Insufficient Balance"})
    result = cli("explain", "--sessions-root", root, "my cat walked over the keyboard")
    assert (result.status, "no session here ended with it" in result.err) == (2, True)


def test_a_providers_error_finds_the_blocked_session_in_other_words_too(root, cli):
    build_demo_store(root)
    for text in ("Content Exists Risk", '{"code":"data_inspection_failed"}'):
        assert found(text, root) == [(demo_id("整理抓取的文章"), "content-refused")]
    result = cli("explain", "--sessions-root", root, "Content Exists Risk")
    assert (result.status, "--allow-loss" in result.out) == (1, True)


def test_a_service_that_is_unavailable_leads_to_the_file_that_stops_dsh(root, cli):
    ended_with(root, "one", "completed")
    (root.parent / "storages").mkdir()
    (root.parent / "storages" / "workspace.json").write_bytes(b"{")
    error = 'active Service "workspaceController" is unavailable'
    assert found(error, root) == [("one", "registry-unreadable")]
    assert "workspace.json" in cli("explain", "--sessions-root", root, error).out


def test_an_error_that_fits_nothing_is_no_all_clear(tmp_path, cli):
    home = small_home(tmp_path)

    def answer():
        result = cli("explain", "--home", home.path, "--json", "the session is in no workspace")
        return matches(result), result.json.get("note")

    nothing = "Neither a session here nor a file of this home shows that problem now. No plugin was run."
    assert answer() == ([], nothing)
    home.unlist("one")
    assert answer() == ([("one", "not-in-workspace")], None)
    home.project.rmdir()
    assert answer() == ([], "Nothing here shows that problem now, but `dsh-triage check` finds others.")


def test_an_error_that_fits_nothing_points_to_the_logs_that_dsh_refuses(root, sick):
    assert "finds others" in api.explain("Content Exists Risk", sessions_root=str(root)).note


def test_a_session_that_dsh_filtered_from_its_workspace_gets_its_own_cause(tmp_path):
    home = small_home(tmp_path)
    home.project.rmdir()
    home.project.touch()
    error = f"workspace 'shop' filtered session 'one' from membership: cwd '{home.project}' is not a directory"
    assert found(error, home.root) == [("one", "folder-gone")]


def reuse_a_call_id(log):
    with log.turn("Again"):
        for _ in range(2):
            with log.step():
                call = BuiltCall("read:0", "read", "{}")
                log.reply(calls=[call])
                log.start_call(call)
                log.result(call)


def rewind_as_a_plugin_did(log):
    log.replace("assistant/message", {**find(log, "assistant/message", -1)["data"], "stream": []}, log.surface[-2:])


@pytest.mark.parametrize(
    ("error", "edit", "code"),
    [
        ("corrupt session log: seq gap in committed region", put("turn/end", "seq", 3), "seq-gap"),
        ("conversation Context 9:tool-callread:0 received more than one start Match", reuse_a_call_id, "started-twice"),
        ("received more than one start Match", put("turn/start", "data.turn", 1, 1), "turn-sequence"),
        ("token meter: … no matching step/start event", put("step/end", "data.step", 9), "step-end-mismatch"),
        ("token meter: … no matching step/start event", rewind_as_a_plugin_did, "turn-scope"),
    ],
)
def test_the_errors_of_older_releases_find_their_session(root, error, edit, code):
    busy_log("sound").write(root)
    log = busy_log("sick")
    edit(log)
    log.write(root)
    assert found(error, root) == [("sick", code)]


@needs_posix("its sessions worked in folders of Linux")
@pytest.mark.slow
def test_each_error_of_the_corpus_finds_its_session(corpus, monkeypatch):
    # The folders that were there when these errors were recorded, whatever this machine has now.
    folders = {f"/tmp/dsh-demo/{name}" for name in ("project", "other", "renamed", "moved/shop")}
    monkeypatch.setattr(home_problems, "is_folder_here", folders.__contains__)
    for case in map(json.loads, (corpus / "homes" / "cases.jsonl").read_bytes().splitlines()):
        if case["error"]:
            sightings = found(WAYS["json in json"](case["error"]), corpus / "homes" / case["case"] / "sessions")
            assert case["session"] in [session for session, code in sightings if code != "turn-error"], case["case"]
