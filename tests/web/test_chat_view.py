"""What DSH's server accepts, but its page cannot draw."""

import pytest

from tests.harness.logs import LogBuilder
from tests.repair.home.homes import blockers_by_id

pytestmark = [pytest.mark.dsh, pytest.mark.slow, pytest.mark.web]


def test_a_turn_without_a_reason_blanks_the_chat_until_it_is_repaired(web, cli):
    for name, reason in (("mended", None), ("odd", {}), ("left", None)):
        log = LogBuilder(name, cwd=str(web.work))
        with log.turn("Work."):
            log.say(f"The answer in {name}.")
        log.events[-1]["data"]["reason"] = reason
        log.write(web.root)
    blocked = blockers_by_id(cli("check", "--json", "--home", web.home))
    assert blocked == {"mended": ["not-shown"], "odd": [], "left": ["not-shown"]}
    assert cli("repair", "mended", "--apply", "--home", web.home).status == 0

    web.start()
    for name in ("odd", "mended"):
        web.open_by_id(name)
        web.see(f"The answer in {name}.")
    assert web.page_errors == []
    with web.page.expect_console_message(lambda line: "crashed in 'conversation.chat.flow'" in line.text):
        web.open_by_id("left")
    web.stop()
    web.page_errors.clear()
