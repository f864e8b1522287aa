"""The words of the plugin's page. Each copy of the plugin gets them as locale files, which DSH reads too."""

import json

from dsh_triage.language import speaking, tr
from dsh_triage.schema.values import Object

LANGUAGES = {"en": "en", "zh": "zh_CN"}
"""From DSH's name for a language to ours."""


def locale_files() -> dict[str, bytes]:
    files = {}
    for name, language in LANGUAGES.items():
        with speaking(language):
            files[f"locale/{name}.json"] = json.dumps(locale(), ensure_ascii=False, indent=2).encode()
    return files


def locale() -> Object:
    about = tr(
        "Continue an interrupted turn, keep a half-written reply, and repair a session that will not load or send."
    )
    return {"meta": {"title": tr("Session triage"), "description": about}, "words": _words()}


def _words() -> dict[str, str]:
    return {
        "ending.interrupted": tr("The last turn was interrupted"),
        "ending.stopped": tr("The last turn was stopped"),
        "ending.failed": tr("The last turn failed"),
        "ending.max-tokens": tr("The last reply reached the output limit"),
        "ending.subagent": tr("A sub-agent was interrupted"),
        "ending.repaired": tr("The last turn can be continued now"),
        "call.started": tr("Had started, and may have had effects:"),
        "call.neverRan": tr("Was waiting for approval, and never ran:"),
        "continue": tr("Continue"),
        "continue.running": tr("This session is already running."),
        "continue.nothing": tr("There is nothing to continue."),
        "restored": tr("Restored after DSH restarted"),
        "restored.subagent": tr("A sub-agent was restored after DSH restarted"),
        "dropped": tr("A queued message was not sent"),
        "dropped.queue": tr("Queue it again"),
        "dropped.gone": tr("That message can no longer be queued."),
        "setAside": tr("The half-written reply was saved to a file"),
        "mark": tr("Interrupted"),
        "trouble.load": tr("This session cannot be loaded"),
        "trouble.send": tr("This session cannot send its next request"),
        "trouble.damage": tr("Part of this session is damaged or missing"),
        "examining": tr("Looking for the cause…"),
        "examining.failed": tr("dsh-triage could not examine this session"),
        "repair": tr("Repair"),
        "repair.plan": tr("What the repair does"),
        "repair.none": tr("It cannot be repaired from here"),
        "repair.safe": tr("The repair loses nothing, and you can undo it."),
        "repair.lossy": tr("This repair loses something. You will see what, and be asked first."),
        "repair.sure": tr("Go ahead? The original is backed up, and Undo brings it back."),
        "repair.confirm": tr("Repair and lose this"),
        "repair.done": tr("Repaired"),
        "repair.failed": tr("The repair was not made"),
        "repair.busy": tr(
            "This session or one of its sub-agents is running, or it has a queued message. Stop or remove that first."
        ),
        "undo": tr("Undo"),
        "undo.done": tr("The repair was undone"),
        "undo.failed": tr("The repair was not undone"),
        "handover": tr("Go on in a new session"),
        "handover.about": tr(
            "A new session starts with a summary of this one: your prompts, the plan, the files changed and the last "
            "turns. What blocks this session is left out. This session stays as it is, and no tokens are spent until "
            "you send a message."
        ),
        "handover.confirm": tr("Start the new session"),
        "handover.done": tr("This new session has a summary of the old one"),
        "whole": tr("Show the whole text"),
        "whole.start": tr("It is very long, so only its start is shown here."),
        "whole.save": tr("Save all of it"),
        "guard.header": tr("Loop guard"),
        "guard.question": tr("The agent seems to be going in circles."),
        "guard.nudge": tr("Tell the model, and go on"),
        "guard.go-on": tr("Let it carry on"),
        "guard.stop": tr("Stop this turn"),
        "loop.seen": tr("The agent seems to be going in circles"),
        "loop.nudged": tr("The loop guard told the model"),
        "loop.reminded": tr("The agent is going in circles, and DSH has reminded it"),
        "loop.subagent": tr("A sub-agent seems to be going in circles"),
        "dismiss": tr("Dismiss"),
        "cancel": tr("Cancel"),
        "details": tr("Details"),
        "working": tr("Working…"),
        "sure": tr("Go ahead?"),
        "noAnswer": tr("DSH is not answering. Start it again, and reload this page."),
        "noPython": tr(
            "dsh-triage has been moved or removed. Install it again, and then run: dsh-triage plugin install"
        ),
        "nothingChanged": tr("Nothing was changed"),
    }


if __name__ == "__main__":
    print(json.dumps(locale()))
