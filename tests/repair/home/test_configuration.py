"""A preset or a provider is said to be gone only where the home proves it."""

import pytest

from dsh_triage.store.workspaces import registry_path
from tests.repair.home.homes import blockers_by_id

RELAY = "- id: llm-pi-ai\n  config:\n    providers:\n      relay:\n        models: [{id: large}, {id: small}]\n"
PRESET = "- insert:\n  - {id: preset-review, name: '@deepseek-ai/dsh-agent-preset', config: {id: review}}\n"
BUNDLES = {"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-web-app", "extra"]}}}
DEFAULT = "- id: agent-default-model\n  config: {provider: relay, model: %s}\n"
HOMES = {
    "bare": ({}, ["preset-gone", "provider-gone"]),
    "in the home's patch": ({"cordis.patch.yml": RELAY + PRESET}, []),
    "in a profile, saved on Windows": (
        {"profiles/web/cordis.patch.yml": "\ufeff" + (RELAY + PRESET).replace("\n", "\r\n")},
        [],
    ),
    "in the older settings": ({"settings.yaml": "llm-pi-ai:\n  providers:\n    relay: {}\n"}, ["preset-gone"]),
    "only still the default": ({"cordis.patch.yml": DEFAULT % "large" + PRESET}, ["provider-gone"]),
    "without the model": ({"cordis.patch.yml": RELAY.replace("large", "huge") + PRESET}, ["provider-gone"]),
    "switched off": (
        {"cordis.patch.yml": RELAY + PRESET.replace("config:", "disabled: true, config:")},
        ["preset-gone"],
    ),
    "in the folder that DSH no longer reads": (
        {"cordis.patch.yml": RELAY, ".agent-presets/review/preset.yml": ""},
        ["preset-gone"],
    ),
    "brought by a bundle": (
        {
            "profiles/web/package.json": BUNDLES,
            "profiles/web/node_modules/extra/cordis.patch.yml": PRESET,
            "profiles/web/node_modules/extra/index.js": "ctx.llm.registerAdapter(['relay'], adapter)",
        },
        [],
    ),
    "beside an unrelated bundle": (
        {"profiles/web/package.json": BUNDLES, "profiles/web/node_modules/extra/index.js": "// relays a 'reviewer'"},
        ["preset-gone", "provider-gone"],
    ),
    "beside a plugin that is elsewhere": ({"cordis.patch.yml": "- insert: [{id: x, name: some-package}]"}, []),
    "computed": ({"cordis.patch.yml": "- id: llm-pi-ai\n  config: !!js load()\n"}, []),
}


@pytest.fixture
def needy(home):
    home.set_header("one", agentPreset="review")
    home.select_model("one", "relay", "large")
    return home


@pytest.mark.parametrize("case", HOMES)
def test_what_a_home_proves(needy, cli, case):
    files, expected = HOMES[case]
    for name, text in files.items():
        needy.write(name, text)
    assert blockers_by_id(cli("check", "--json")) == {"one": expected, "two": []}


def test_an_unreadable_patch_file_proves_nothing_gone(needy, cli):
    needy.write("cordis.patch.yml", "- id: [unclosed")
    assert blockers_by_id(cli("check", "--json")) == {"one": ["patch-invalid"], "two": ["patch-invalid"]}


def test_a_bare_session_root_proves_nothing(needy, cli):
    registry_path(needy.path).unlink()
    assert blockers_by_id(cli("check", "--json")) == {"one": [], "two": []}


@pytest.mark.parametrize(
    ("patch", "chosen"),
    [
        ("[]", ("deepseek-official", "deepseek-flash")),
        (DEFAULT % "large", ("deepseek-official", "deepseek-flash")),
        (RELAY.replace("large", "huge"), ("relay", "huge")),
        (RELAY.replace("large", "huge") + DEFAULT % "small", ("relay", "small")),
    ],
    ids=["shipped", "default is gone too", "same provider", "own default"],
)
def test_repair_only_appends_and_says_where_the_history_will_go(needy, cli, patch, chosen):
    needy.write("cordis.patch.yml", patch)
    log = needy.folder("one") / "session.v4.jsonl.zstd"
    before = log.read_bytes()
    result = cli("repair", "one", "--apply")
    assert result.status == 0 and f"sends the history to {'/'.join(chosen)}" in result.out
    assert log.read_bytes().startswith(before)
    assert [row["data"] for row in needy.rows("one")[-2:]] == [
        {"agentPreset": "standard"},
        dict(zip(("provider", "model"), chosen, strict=True)),
    ]
