import json

from dsh_triage.plugin.install import overlay


def configured(**config):
    """The patch entry that loads the plugin from this package."""
    (entry,) = json.loads(overlay(as_json=True))
    entry["insert"][0]["config"] |= config
    return entry


def warnings_of(recorder):
    """The plugin's lines in DSH's output."""
    return [line for line in list(recorder.dsh.client._stderr_lines) if line.startswith("[dsh-triage]")]
