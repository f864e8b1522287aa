"""Builds the part of a home that decides whether DSH starts: profiles, plugins and patch files."""

import json

CORE = ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-web-app"]
HARMLESS = "export function apply() {}\n"


def write(path, content, mode=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    if mode is not None:
        path.chmod(mode)
    return path


def manifest_text(bundles):
    manifest = {"name": "dsh-profile-web", "private": True, "dsh": {"profile": {"bundles": bundles}}}
    return json.dumps(manifest, indent=2) + "\n"


def bundles_of(home, profile="web"):
    path = home / "profiles" / profile / "package.json"
    return json.loads(path.read_bytes())["dsh"]["profile"]["bundles"] if path.exists() else CORE


def add_bundle(home, name, source=HARMLESS, patch="", profile="web"):
    """As `dsh plugin add` leaves it. `patch` holds entries besides the one that inserts the plugin."""
    folder = home / "profiles" / profile / "node_modules" / name
    package = {"name": name, "version": "1.0.0", "type": "module", "main": "index.js"}
    write(folder / "package.json", json.dumps({**package, "dsh": {"bundle": {"patch": "./cordis.patch.yml"}}}))
    write(folder / "index.js", source)
    write(folder / "cordis.patch.yml", f"{patch}- insert:\n    - id: {name}\n      name: {name}\n")
    write(home / "profiles" / profile / "package.json", manifest_text([*bundles_of(home, profile), name]))
    return folder
