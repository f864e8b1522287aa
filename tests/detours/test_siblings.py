import pytest

from dsh_triage import api
from dsh_triage.demo.downgrade import downgrade
from tests.detours.support import bash, grep, names, played, prompt, say, use
from tests.harness.logs import LogBuilder, write_log

NO_TOOL = bash("rg x", "bash: line 1: rg: command not found", 127)


def dies(code):
    def step(log):
        log.end_turn("error", error={"code": code, "message": "No"})

    return step


def family(root, *scripts, version=4):
    parent = LogBuilder("parent")
    logs = [parent]
    with parent.turn("Split the work."):
        for number, steps in enumerate(scripts):
            use("subagent", "started", prompt=f"Part {number}")(parent)
            child = parent.sub_agent(f"child-{number}", "Part")
            child.start_turn("Go.")
            for step in steps:
                step(child)
            logs.append(child)
    for log in logs:
        write_log(root, log.rows if version == 4 else downgrade(log.rows, version))
    return parent


def found(root, *targets):
    diagnoses = api.diagnose(api.select(targets, sessions_root=root))
    return {each.session_id: each.detours.signals for each in diagnoses if each.detours}


@pytest.mark.parametrize("version", [0, 4])
@pytest.mark.parametrize(
    ("scripts", "name"),
    [
        ([[NO_TOOL] * 4] * 2, "bash:exit-127"),
        ([[NO_TOOL, say()]] * 3, "bash:exit-127"),
        ([[say(), dies("RATE_LIMIT")]] * 2, "RATE_LIMIT"),
        ([[grep()] * 4] * 2, "repeat:grep"),
    ],
)
def test_one_signal_on_the_parent(root, scripts, name, version):
    family(root, *scripts, [say()], version=version)
    everything = found(root)
    assert {key: names(each) for key, each in everything.items()} == {"parent": [f"sibling-failure/{name}"]}
    (signal,) = everything["parent"]
    assert signal.metric == signal.evidence.count == len(scripts)
    assert found(root, "parent") == everything


@pytest.mark.parametrize(
    "scripts",
    [
        [[say(), dies("RATE_LIMIT")], [say(), dies("AUTH")]],
        [[NO_TOOL, say()]] * 2,
        [[bash("pytest", "1 failed", 1)]] * 4,
        [[say(), dies("SERVER"), lambda log: log.start_turn("Again."), say(), prompt()]] * 3,
    ],
    ids=["different failures", "two got past an error", "a red test", "they recovered"],
)
def test_stays_quiet(root, scripts):
    family(root, *scripts)
    assert found(root) == {}


def test_a_child_keeps_what_is_its_own_and_all_when_asked_alone(root):
    family(root, [*[NO_TOOL] * 4, *[grep()] * 3], [NO_TOOL] * 4)
    assert names(found(root)["child-0"]) == ["retry-storm/repeat:grep"]
    assert names(found(root, "child-1")["child-1"]) == ["retry-storm/repeat:bash"]


def test_forks_are_no_siblings(root):
    parent = played(LogBuilder("parent"), say())
    parent.write(root)
    for name in "ab":
        played(parent.fork(name), *[NO_TOOL] * 3).write(root)
    assert set(found(root)) == {"a", "b"}


def test_turns_are_those_of_the_parent(root, cli):
    family(root, [NO_TOOL] * 4, [NO_TOOL] * 4)
    statuses = [cli("diagnose", "--sessions-root", root, "parent", "--turns", turns).status for turns in ("1", "2..")]
    assert statuses == [1, 0]
