import pytest

from tests.harness.judge import GATEWAY, WebDsh, add_gateway, judge, png
from tests.harness.logs import snapshot
from tests.harness.model import bash
from tests.harness.strict import FILTERED, images_in

pytestmark = [pytest.mark.dsh, pytest.mark.slow]


def test_the_judge_tells_who_can_go_on_and_leaves_the_home_alone(tmp_path):
    home, project = tmp_path / "home", tmp_path / "project"
    add_gateway(home)
    with WebDsh(home) as dsh:
        dsh.create("direct", project)
        assert dsh.say("direct", "Look at this.", bash("echo seen"), images=[png(1)]) is None
        dsh.create("relayed", project, GATEWAY)
        assert dsh.say("relayed", "Run it.", bash("echo relayed-output")) is None
        dsh.create("filtered", project)
        assert "inappropriate" in dsh.say("filtered", FILTERED)
    before = snapshot(home)

    found = judge(home, "direct", "relayed", "filtered", "absent")

    assert {name: each.stage for name, each in found.items()} == {
        "direct": None,
        "relayed": None,
        "filtered": "turn",
        "absent": "list",
    }
    assert len(images_in(found["direct"].request["messages"])) == 1
    assert [m["role"] for m in found["relayed"].request["messages"]].count("tool") == 1
    assert snapshot(home) == before
