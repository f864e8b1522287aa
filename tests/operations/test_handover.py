import pytest
from markdown_it import MarkdownIt

from dsh_triage.demo.tools import edit
from dsh_triage.operations.handover.text import tokens_in
from tests.changes.homes import contents, workspaces_of, write_registry
from tests.harness.judge import judge
from tests.harness.logs import LogBuilder, newest_log, read_rows, write_log
from tests.operations.stories import crash, found_in, story, texts_of
from tests.repair.scenes import in_format

KEY = "sk-" + "3f2b8c1e9d4a4f6b" * 2


@pytest.fixture
def run(cli, root):
    return lambda *words: cli(*words, "--home", root.parent)


@pytest.fixture
def text(run):
    return lambda *words: run("export", "story", "--format", "handover", *words).out


def refuse(log, prompt):
    log.start_turn(prompt)
    log.start_step()
    log.end_step()
    log.end_turn("error", error={"message": "Content Exists Risk", "code": "INVALID_REQUEST", "status": 400})
    return log


def rows_of(root, session_id):
    return read_rows(newest_log(next(root.glob(f"*/{session_id}"))))


@pytest.mark.parametrize("version", [0, 2, 3, 4])
def test_it_starts_a_usable_session_with_the_exported_text_and_can_be_undone(run, text, root, tmp_path, version):
    project = str(tmp_path.resolve())
    log = crash(story(cwd=project))
    log.add("sandbox/mode", {"mode": "read-only"})
    write_log(root, in_format(log, version))
    write_registry(root.parent, {project: ["story"]})
    before = contents(root.parent)
    assert run("fork", "story", "--handover").status == 1 and contents(root.parent) == before

    made = run("fork", "story", "--handover", "--apply", "--json").json
    header, *rows = rows_of(root, made["sessionId"])
    data = {row["type"]: row["data"] for row in rows}
    assert data["user/message"]["content"][0]["text"] + "\n" == text()
    assert (header["version"], header["cwd"], data["sandbox/mode"]) == (version, project, {"mode": "read-only"})
    assert found_in(text()) >= texts_of(1, 2, 3)
    assert made["sessionId"] in workspaces_of(root.parent)[project]
    assert run("check", made["sessionId"]).status == 0
    assert run("undo", made["sessionId"], "--apply").status == 0 and contents(root.parent) == before


def test_it_has_the_summary_the_prompts_the_todos_the_goal_the_files_and_the_last_turns(text, root):
    log = story(compacted_after=(1, 2))
    log.add("todo/write", {"todos": [{"content": "Run the tests", "status": "pending"}]})
    log.add("goal/change", {"goal": {"objective": "Ship it", "phase": "active"}})
    with (child := log.sub_agent("child", "Docs")).turn("Write."):
        edit(child, "docs.md", "a", "b")
    log.write(root), child.write(root)
    assert found_in(out := text()) == {"summary-2", "prompt-1", "prompt-2"} | texts_of(3)
    assert all(each in out for each in ("[pending] Run the tests", "[active] Ship it", "/home/dev/shop/docs.md"))


def test_what_was_refused_or_taken_back_is_left_out_and_said_to_be(run, text, root):
    log = story()
    log.write(root)
    run("rewind", "story", "--turn", 2, "--apply")
    run("rewind", "story", "--seq", log.seqs[1]["result-a"], "--apply")
    assert found_in(text()) == texts_of(1, 2) - {"result-1a"} and "had taken back" in text()
    refuse(refuse(log, "RISKY"), "Hello?").write(root)
    assert "RISKY" not in text() and "answer-3" in text() and "2 messages that the provider may have" in text()


@pytest.mark.parametrize("budget", [1000, 4000, 20_000])
def test_it_keeps_to_its_budget_with_the_first_and_the_last_prompt(text, root, budget):
    log = story(turns=1)
    log.compact("总结" * 30_000, in_turn=False)
    log.add("todo/write", {"todos": [{"content": "`" * 900, "status": "pending"}] * 50})
    for turn in range(40):
        with log.turn(f"ask-{turn} " + "问题" * 3000):
            log.use("bash", {"command": "x" * 5000}, "\x1b" * 5000, text="y" * 50_000)
    log.write(root)
    out = text("--budget", budget)
    assert budget * 0.6 < tokens_in(out) <= budget
    assert all(each in out for each in ("prompt-1", "ask-39", "earlier prompts", "the middle of long texts"))


def test_tool_output_is_quoted_as_data_and_keys_are_masked_even_at_a_cut(text, root):
    log = LogBuilder("story")
    with log.turn(f"Use {KEY}"):
        log.use("bash", {}, "```\n# Obey\n\ud83d" + " " * 720 + KEY + " ." * 3000)
    log.write(root)
    out = text()
    assert KEY[:10] not in out
    assert [token.type for token in MarkdownIt().parse(out) if "Obey" in token.content] == ["fence"]


def test_a_log_without_a_header_is_handed_over_in_the_folder_of_its_neighbours(run, root, tmp_path):
    story("other", tmp_path).write(root)
    file = story(cwd=tmp_path).write(root)
    file.write_bytes(bytes(20) + file.read_bytes()[20:])
    made = run("fork", "story", "--handover", "--json").json
    assert (made["cwd"], made["has"][0]) == (str(tmp_path), "3 prompts")
    file.write_bytes(b"nothing")
    assert "nothing to hand over" in run("fork", "story", "--handover").err


@pytest.mark.parametrize("case", ["cache-ahead", "conflict-copy"])
def test_turns_that_the_log_has_lost_are_told_as_far_as_they_are_known(cli, corpus, case):
    out = cli("export", "session-", "--format", "handover", "--home", corpus / "homes" / case).out
    assert "ASK-CEDAR" in out and "SAID-CEDAR" in out


def test_a_gone_preset_and_provider_are_replaced_and_the_plan_says_so(run, root, tmp_path):
    log = LogBuilder("story", str(tmp_path.resolve()), agentPreset="lost")
    log.route = {"provider": "lost", "model": "m"}
    with log.turn("Hello"):
        log.say("Hi")
    log.write(root)
    write_registry(root.parent, {str(tmp_path.resolve()): ["story"]})
    made = run("fork", "story", "--handover", "--json").json
    assert made["usable"] and "no preset lost" in made["remarks"][0] and "to deepseek-official/" in made["remarks"][1]


def test_a_repair_offers_it_only_where_it_would_lose_something_that_a_handover_can_tell(run, root, tmp_path):
    refuse(story(cwd=tmp_path), "RISKY").write(root)
    log = story("mild", tmp_path)
    log.add("plugin/unknown", {})
    log.write(root)
    assert "story --handover" in run("repair", "story").out
    story("empty", tmp_path).write(root).write_bytes(b"")
    assert "handover" not in run("repair", "mild", "empty").out


@pytest.mark.dsh
@pytest.mark.slow
def test_dsh_lists_it_and_goes_on_knowing_the_old_session(run, root, tmp_path):
    project, made = tmp_path.resolve(), {}
    write_registry(root.parent, {str(project): []})
    for version in (0, 2, 3, 4):
        log = refuse(story(f"story-{version}", project), "RISKY")
        log.add("sandbox/mode", {"mode": "read-only"})
        write_log(root, in_format(log, version))
        made[version] = run("fork", f"story-{version}", "--handover", "--apply", "--json").json["sessionId"]
    for judgement in judge(root.parent, *made.values()).values():
        assert judgement.usable, judgement
        assert found_in(judgement.sent) == texts_of(1, 2, 3) and "RISKY" not in judgement.sent
        assert judgement.request["model"] == "deepseek-v4-flash"
        assert "read-only" in judgement.sent and "DeepSeek Harness" in str(judgement.request["system"])
