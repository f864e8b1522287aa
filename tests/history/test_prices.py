"""Cost with no set-up."""

import subprocess
import sys
from datetime import datetime

import pytest

from dsh_triage.analysis.cache import cache_directory
from dsh_triage.analysis.list_prices import pricing_for
from dsh_triage.conversation.usage import Spent, price_of
from dsh_triage.log.messages import Usage
from dsh_triage.settings import Prices
from tests.history.samples import COST, PRICES, begun, save, talk

MONDAY_NOON = "2026-09-14T12:00Z"
WATCHED_RUN = """
import sys
from dsh_triage.cli.main import main
uses = []
def watch(event, _):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        uses.append(event)
        raise OSError("offline")
sys.addaudithook(watch)
main(sys.argv[1:])
print("genai_prices" in sys.modules, uses)
"""


def cost(model, when=MONDAY_NOON, provider="deepseek-official", usage=(1_000_000, 0, 0, 0), requests=1):
    spent = Spent(round(datetime.fromisoformat(when).timestamp() * 1000), provider, model, requests, Usage(*usage))
    return price_of(spent, pricing_for(Prices(), [spent]))


def watched(root, *words):
    command = [sys.executable, "-c", WATCHED_RUN, *words, "--sessions-root", root]
    return subprocess.run(command, capture_output=True, text=True, encoding="utf-8", check=True).stdout.splitlines()[-1]


@pytest.mark.parametrize(
    ("when", "dollars"),
    [
        (MONDAY_NOON, 0.15),
        ("2026-09-14T00:45Z", 0.15),
        ("2026-09-14T01:00Z", 0.30),
        ("2026-09-14T04:00Z", 0.15),
        ("2026-09-14T09:45Z", 0.30),
        ("2026-09-13T02:00Z", 0.15),  # A Sunday.
        ("2026-08-25T02:00Z", 0.44),  # Before the price was cut.
        ("2026-05-04T02:00Z", 0.14),  # Before there were peak hours.
    ],
)
def test_each_request_has_the_price_of_its_own_time(when, dollars):
    assert cost("deepseek-v4-flash", when) == pytest.approx(dollars)


@pytest.mark.parametrize("model", ["deepseek-v4-pro", "kimi-k2.5", "glm-5", "gpt-5.4", "claude-sonnet-4-5"])
@pytest.mark.parametrize("cached", [20_000, 400_000])
def test_it_agrees_with_the_library_for_short_and_long_prompts(model, cached):
    import genai_prices

    usage = genai_prices.Usage(
        input_tokens=cached + 1300, cache_read_tokens=cached, cache_write_tokens=300, output_tokens=40
    )
    each = genai_prices.calc_price(usage, model, genai_request_timestamp=datetime.fromisoformat(MONDAY_NOON))
    ours = cost(model, provider="my-relay", usage=(20_000, 20 * cached, 6000, 800), requests=20)
    assert ours == pytest.approx(20 * float(each.total_price))


def test_a_relays_name_for_a_model_is_known_but_a_local_model_has_no_price():
    assert cost("deepseek-ai/DeepSeek-V4-Flash", provider="openai-compatible") == pytest.approx(0.15)
    assert cost("deepseek-v4-flash", provider="ollama") is None
    assert cost("deepseek-r1:7b", provider="mine") is None


def test_the_users_prices_win_and_currencies_are_never_mixed(run, root, settings):
    save(root, talk(talk(begun("one")), model="deepseek-v4-pro"))
    assert all(words in run("usage").out for words in ("list prices of 2026-12", "relay"))

    def costs():
        report = run("usage", "--by", "model", "--json").json
        return report["currency"], [each["cost"] for each in report["groups"]]

    _, (flash, pro) = costs()
    settings('currency = "¥"')
    assert costs() == ("$", [flash, pro])
    settings(PRICES)
    assert costs() == ("$", [pytest.approx(COST), pro])
    settings(f'currency = "¥"\n{PRICES}')
    assert costs() == ("¥", [pytest.approx(COST), None])
    assert "List prices are in dollars" in run("ls").out


@pytest.mark.slow
def test_the_list_is_loaded_only_to_show_a_cost_and_only_once_and_never_goes_online(root):
    save(root, talk(begun("one")))
    assert watched(root, "usage", "--no-cache") == "True []"
    assert not (cache_directory() / "prices").exists()
    for words in (["check"], ["diagnose", "one"], ["diagnose", "--all"], ["live"]):
        assert watched(root, *words) == "False []"
    assert [watched(root, command) for command in ("usage", "ls")] == ["True []", "False []"]
