import pytest

from dsh_triage.demo.builder import ROUTE
from dsh_triage.demo.downgrade import downgrade
from tests.detours.support import billed, compact, detours_in, names, prompt, session, signals

WARM = [billed(0, 20_000), billed(19_900, 600)]
MISS = billed(0, 21_000)


def header(tools=(), **config):
    def change(log):
        data = {"config": {**ROUTE, "reasoningEffort": "high", **config}}
        if tools:
            data["tools"] = [{"name": name, "description": "", "parameters": {}} for name in tools]
        log.add("request/header", {"header": data, "reason": "change"})

    return change


def new_system_prompt(log):
    with log.step():
        message = log.message("system", "You are a careful coding assistant.\nIt is 10:42.", {"kind": "system-prompt"})
        log.replace("system/message", {**log.position, "message": message}, log.surface[:1])


def pause(log):
    log.wait(3 * 3600)


@pytest.mark.parametrize(
    ("between", "cause", "named"),
    [
        ([new_system_prompt], "system-prompt", "`It is 10:42.`"),
        ([header(tools=["deploy"])], "tools", "`deploy`"),
        ([header(model="deepseek-v4-pro")], "model", "`deepseek-v4-pro`"),
        ([compact], "compaction", "compaction"),
        ([pause, prompt()], "pause", "180 min"),
        ([pause, header(tools=["deploy"])], "tools", "`deploy`"),
        ([header()], "unknown", "does not show"),
    ],
)
def test_the_cause_and_the_tokens_are_named(between, cause, named):
    (signal,) = signals(*WARM, *between, MISS)
    assert (signal.kind, signal.sub, signal.cost.tokens) == ("cache-miss", cause, 20_500)
    assert named in signal.detail
    assert signal.suggestion.is_remedy == (cause not in ("compaction", "unknown"))


QUIET = {
    "the first request": WARM,
    "a large new result": [*WARM, billed(20_400, 90_000)],
    "a cache that lags": [billed(0, 90_000), billed(85_000, 6000)],
    "a change that cost nothing": [*WARM, new_system_prompt, billed(20_400, 300)],
    "a short summary": [*WARM, compact, billed(5000, 900)],
    "no figures": [billed(None, 20_000), new_system_prompt, billed(None, 21_000)],
    "only zeros": [billed(0, 20_000), pause, billed(0, 21_000)],
    "a move to a provider without figures": [*WARM, header(provider="other"), *[billed(None, 21_000)] * 2],
    "before anything was cached": [billed(0, 20_000), *WARM],
}


@pytest.mark.parametrize("case", QUIET)
def test_stays_quiet(case):
    assert names(signals(*QUIET[case])) == []


def test_a_zero_that_the_adapter_leaves_out_is_a_miss():
    assert names(signals(*WARM, billed(None, 21_000))) == ["cache-miss/unknown"]


@pytest.mark.parametrize("version", [0, 3, 4])
def test_misses_with_one_cause_are_one_signal_and_no_loop(version):
    rows = session(*WARM, pause, MISS, pause, billed(1000, 21_000)).rows
    found = detours_in(rows if version == 4 else downgrade(rows, version))
    assert [(each.evidence.count, each.metric) for each in found.signals] == [(2, 20_500 + 20_000)]
    assert not found.looping
