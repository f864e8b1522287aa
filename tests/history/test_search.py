import os
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import zstandard

from dsh_triage.analysis import cache
from dsh_triage.demo.tools import shell
from dsh_triage.query import said_index
from dsh_triage.query.words import Words, find_sessions
from dsh_triage.store.targets import select
from tests.harness.logs import snapshot
from tests.history.samples import begun, save, talk

KEY = "sk-" + "4f9a1c7e2b8d4e6fa3c5b7d9e1f20a64"


@pytest.fixture(autouse=True)
def _logs_are_not_brand_new(monkeypatch):
    """A log that has only just been written is not cached."""
    monkeypatch.setattr("dsh_triage.analysis.unchanged._CLOCK_TICK_NS", 0)


def found(run, *words):
    return [each["sessionId"] for each in run("search", "--json", *words).json["sessions"]]


def entries():
    return sorted(cache.cache_directory().glob("*.said"))


def indexed_text():
    frames = (entry.read_bytes().partition(b"\n")[2] for entry in entries())
    return b"".join(map(zstandard.decompress, frames)).decode()


@pytest.mark.parametrize("version", [0, 3, 4])
def test_all_words_in_any_order_and_case_and_any_message(run, root, version):
    save(root, talk(talk(begun("one"), "Why is the Cart slow?"), "So?", "L'ÉTÉ: 购物车的缓存失效了"), version)
    save(root, talk(begun("two"), "The cart is fine."), version)
    before = snapshot(root.parent)
    for _ in ("read", "from the index"):
        assert found(run, "SLOW", "cart") == found(run, "缓存", "车", "cart") == found(run, "été") == ["one"]
        assert found(run, "cart", "nowhere") == found(run, "c.rt") == []
    assert snapshot(root.parent) == before


def test_only_what_was_said_counts(run, root):
    log = begun("one")
    with log.turn("Look."):
        shell(log, "List", "ls", "zebra.txt")
    save(root, log)
    result = run("search", "zebra")
    assert (result.status, "Not said in 1 session" in result.out) == (0, True)
    assert "give a word" in run("search", " ").err


def test_the_best_comes_first_with_its_best_message(run, root):
    save(root, talk(begun("apart", day=4), "What is the limit?", "The rate is low."))
    save(root, talk(begun("together", day=3), "Limit the rate."))
    save(root, talk(talk(begun("typed", day=2), "We hit a rate limit again."), "And the rate?"))
    save(root, talk(begun("titled", title="Rate limit"), "Mind the rate limit."))
    assert found(run, "rate", "limit") == ["titled", "typed", "together", "apart"]
    typed = run("search", "rate limit", "--json").json["sessions"][1]
    assert (typed["count"], typed["best"]["turn"], typed["best"]["text"]) == (2, 1, "We hit a rate limit again.")
    assert len(run("search", "rate").out.partition("\n\n")[0].splitlines()) == 5


def test_a_fork_gives_way_to_its_parent_unless_it_said_a_word_itself(run, root):
    log = talk(begun("one"), "About zebras.")
    parent = save(root, log)
    save(root, talk(log.fork("fork"), "And lions."))
    assert (found(run, "zebras"), found(run, "zebras", "lions")) == (["one"], ["fork"])
    shutil.rmtree(parent.parent)
    assert found(run, "zebras") == ["fork"]


def test_a_second_search_reads_only_the_logs_that_changed(run, root, monkeypatch):
    save(root, log := talk(begun("one")))
    save(root, talk(begun("two")))
    assert found(run, "zebra") == []
    read, talk_in = [], said_index._talk_in
    monkeypatch.setattr(said_index, "_talk_in", lambda owned: read.append(owned[1].id) or talk_in(owned))
    save(root, talk(log, "A zebra."))
    assert (found(run, "zebra"), found(run, "zebra"), read) == (["one"], ["one"], ["one"])


def test_the_index_is_private_and_holds_no_key(run, root):
    save(root, talk(begun("one"), f"My key is {KEY}."))
    assert (found(run, "key", "--no-cache"), entries()) == (["one"], [])
    assert found(run, KEY[:20]) == []
    assert "My key is MASKED-KEY" in indexed_text()
    assert KEY[:20] not in indexed_text() + run("search", "key").out
    if os.name == "posix":
        assert [stat.S_IMODE(path.stat().st_mode) for path in (entries()[0].parent, *entries())] == [0o700, 0o600]


@pytest.mark.parametrize("how", ["delete", "forget", "by hand"])
def test_it_forgets_what_is_deleted(run, root, how):
    folder = save(root, talk(begun("one"), "A zebra.")).parent
    save(root, talk(begun("two"), "A lion."))
    assert found(run, "zebra") == ["one"]
    if how == "delete":
        assert run("delete", "one", "--apply").status == 0
    elif how == "forget":
        cache.forget(folder.name)
    else:
        shutil.rmtree(folder)
        assert found(run, "zebra") == []
    assert ("zebra" in indexed_text(), "lion" in indexed_text()) == (False, True)


def test_a_damaged_entry_or_one_of_another_version_is_made_anew(run, root, monkeypatch):
    save(root, talk(begun("one"), "A zebra."))
    found(run, "zebra")
    (entry,) = entries()
    whole = entry.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(said_index, "VERSION", 0)
        found(run, "zebra")
    older = entry.read_bytes()
    for harmed in (older, b"", whole[:-2], whole[:-30], whole[:-20] + bytes(4) + whole[-16:], b"\xff\n" * 9):
        entry.write_bytes(harmed)
        assert harmed != whole
        assert (found(run, "zebra"), entry.read_bytes()) == (["one"], whole)


def test_searches_that_write_the_index_at_once_all_answer_rightly(root):
    save(root, talk(begun("one"), "A zebra. " * 5000))
    (session,) = select(sessions_root=root).sessions

    def search(_):
        with suppress(PermissionError):  # On Windows, while another has it open.
            cache.forget("one")
        return len(find_sessions({session.current: session}, Words("zebra"), use_cache=True).found)

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(search, range(40))) == {1}
