"""Harms to the setup of a `small_home`. Those that concern one session concern `one`."""

import json
from datetime import UTC, datetime

from tests.harness.installs import CORE, add_bundle, manifest_text, write
from tests.repair.request.flaws import of_type
from tests.repair.request.scenes import fail, started

MANIFEST, PATCH, KEYS = "profiles/web/package.json", "profiles/web/cordis.patch.yml", ".credentials.yaml"
SECRET = "hunter2-hunter2"
BAD_TOOL = """export const inject = ['tools']
export function apply(ctx) {
  const output = { schema: { type: 'object' }, render: () => [] }
  ctx.tools.register({ name: 'hand_on', description: 'Hands on.', parameters: {}, output, execute: async () => ({}) })
}
"""
BAD_TOOL_ERROR = "Invalid schema for function 'hand_on': schema must be a JSON Schema of 'type: \"object\"'"
RELAY = """# my relay
- id: llm-pi-ai
  config:
    providers:
      relay:
        api: openai-completions
        baseURL: http://127.0.0.1:9/v1
        apiKeyEnv: RELAY_KEY
        models:
          - id: small
            contextWindow: 8192
            maxTokens: 4096
"""


def file(name, content, mode=0o600):
    return lambda home: write(home.path / name, content, mode)


def preset_text(persona, *plugins):
    rows = [{"id": "persona", "name": "@deepseek-ai/dsh-persona", "config": persona}, *plugins]
    row = {"id": "preset-mine", "name": "@deepseek-ai/dsh-agent-preset", "config": {"id": "mine", "plugins": rows}}
    return json.dumps([{"insert": [row]}], indent=2)


def with_preset(persona, *plugins):
    def harm(home):
        write(home.path / "cordis.patch.yml", preset_text(persona, *plugins))
        home.set_header("one", agentPreset="mine")

    return harm


def failed(home, error, code="INVALID_REQUEST", **route):
    """The last turn of `one` ended with this error, on this route."""
    log = started("one", home.project)
    if route:
        log.add("model/selection", route)
        log.start_turn("Go on.")
        request = of_type(log.events, "request/header")[0]["data"]
        log.add("request/header", {**request, "header": {**request["header"], "config": route}, "reason": "change"})
    fail(log, error, None if route else "Go on.", code).write(home.root)


def on_the_relay(error, code="INVALID_REQUEST", **route):
    def harm(home):
        write(home.path / PATCH, RELAY)
        failed(home, error, code, provider="relay", model="small", **route)

    return harm


def bad_tool(home):
    add_bundle(home.path, "sound")
    add_bundle(home.path, "hub", BAD_TOOL)
    failed(home, BAD_TOOL_ERROR)


def start_log(home, said, time=None):
    time = (time or datetime.now(UTC)).isoformat()
    message = "dsh: startup failed: 1 required plugin did not activate\n\n" + said
    report = f"{{\n  timestamp: '{time}',\n  profile: 'web',\n  error: StartupError: {message}\n"
    indented = report.replace(said, "".join(f"  {line}\n" for line in said.splitlines()))
    return write(home.path / "logs" / f"startup-{time.replace(':', '-')}-1.log", indented + "  }\n}\n")


def other_profile(home):
    write(home.path / MANIFEST, manifest_text(CORE))
    write(home.path / "profiles/headless/cordis.patch.yml", "")


SETUP_EXAMPLES = {
    "patch-invalid": file(PATCH, "[]\n- id: x\n"),
    "manifest-invalid": file(MANIFEST, "\ufeff" + manifest_text(CORE)),
    "credentials-invalid": file(KEYS, f'version: "1"\nrefs:\n  A: {SECRET}\n'),
    "lock-left": file(f"{KEYS}.lock", ""),
    "env-refused": file(".env", f"A={SECRET}\nDSH_PASS={SECRET}\n"),
    "plugin-stops-start": lambda home: add_bundle(home.path, "old", patch="- {id: connection, inject: [webRuntime]}\n"),
    "preset-broken": with_preset({"text": "You review."}),
    "prompt-variable": with_preset({"prefix": "Today is {{date}}."}),
    "developer-role": on_the_relay("400: invalid value: `developer`, supported values for role: system"),
    "effort-unsupported": on_the_relay(
        "does not support reasoning effort", "UNSUPPORTED_REASONING_EFFORT", reasoningEffort="max"
    ),
    "tool-schema": bad_tool,
}
