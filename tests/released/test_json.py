"""The JSON keys that the manual of release 0.1.0 showed are still printed, with the same values.

`sessions/` is that release's demo store, and `0.1.0.json` those keys of its output, with `<root>` for the root. A null
stands for a sentence, which may be improved.
"""

import json
import shutil
from pathlib import Path

import pytest

HERE = Path(__file__).parent
RELEASED = json.loads((HERE / "0.1.0.json").read_bytes())


def differences(old, new, exact, path="$"):
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key not in new:
                yield f"{path}.{key} is gone"
            elif value is not None:
                yield from differences(value, new[key], exact, f"{path}.{key}")
    elif isinstance(old, list) and isinstance(new, list):
        if exact and len(old) != len(new):
            yield f"{path} had {len(old)} items, and has {len(new)}"
        for at, (one, other) in enumerate(zip(old, new, strict=False)):
            yield from differences(one, other, exact, f"{path}[{at}]")
    elif type(old) is not type(new) or (exact and old != new):
        yield f"{path} was {old!r}, and is {new!r}"


def portable(value, root):
    if isinstance(value, dict):
        return {key: portable(each, root) for key, each in value.items()}
    if isinstance(value, list):
        return [portable(each, root) for each in value]
    if isinstance(value, str) and value.startswith(str(root)):
        return "<root>" + value.removeprefix(str(root)).replace("\\", "/")
    return value


@pytest.mark.parametrize("run", RELEASED, ids=lambda run: run["command"][0])
def test_the_released_json_and_exit_status_still_hold(cli, root, run):
    shutil.copytree(HERE / "sessions", root, dirs_exist_ok=True)
    result = cli(*run["command"], "--json", "--sessions-root", root)
    assert list(differences(run["json"], portable(result.json, root), run["exact"])) == []
    assert result.status == run["status"]


def test_the_comparison_sees_a_lost_key_and_a_changed_value():
    found = differences({"a": [{"b": 1, "c": 2}]}, {"a": [{"b": 3, "d": 2}]}, exact=True)
    assert list(found) == ["$.a[0].b was 1, and is 3", "$.a[0].c is gone"]
