"""Texts that kinds of several families share."""

from dsh_triage.language import tr

REPAIR = tr("Run `dsh-triage repair` to see a plan.")
EDITED = tr("Rows were removed, repeated or moved by a hand edit or another tool.")

ODD_MESSAGE = tr("A message was saved in a form that DSH does not accept.")
ODD_RECORD = tr("One of the session's records was saved in a form that DSH does not accept.")
ODD_RESULT = tr("A tool's result was saved in a form that DSH does not accept.")
ODD_SUMMARY = tr("The record of how the conversation was shortened does not fit the conversation.")
ODD_SUB_AGENTS = tr("The session's list of its sub-agents has an entry that DSH does not accept.")
ODD_TOOLS = tr("The record of which tools the agent has is in a form that DSH does not accept.")

# Older releases of DSH let more logs past their reader, and then fail in these words.
START_MATCH = "received more than one start Match"
NO_STEP_START = ("token meter: <type> at seq <seq> has no matching step/start", "no matching step/start event")

NO_SERVICE = tuple(
    f'active Service "{name}" is unavailable'
    for name in ("workspaceController", "sessionController", "workspaceRegistry")
)
