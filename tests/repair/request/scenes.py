"""Logs built by hand, in which a request was refused."""

import hashlib

from dsh_triage.analysis.single_pass import analyse
from dsh_triage.demo.downgrade import downgrade
from dsh_triage.store.attachments import image_path
from dsh_triage.store.listing import session_in
from tests.harness.judge import DEEPSEEK, png
from tests.harness.logs import LogBuilder, write_log
from tests.repair.request.flaws import of_type

MODEL = DEEPSEEK["model"]
RISK = "Content Exists Risk"


def started(name="session-1", cwd="/home/dev/shop", reasoning="Look first."):
    log = LogBuilder(name, str(cwd))
    with log.turn("ASK-ONE"):
        log.use("read", {"file_path": "a"}, "FILE-A", reasoning=reasoning)
        log.say("SAID-ONE")
    of_type(log.events, "request/header")[0]["data"]["header"]["config"]["model"] = MODEL
    of_type(log.events, "request/context")[0]["data"]["model"] = MODEL
    return log


def fail(log, message, prompt="Hello?", code="INVALID_REQUEST"):
    """With no prompt, the open turn fails."""
    if prompt is not None:
        log.start_turn(prompt)
    log.start_step()
    log.end_step()
    log.end_turn("error", error={"message": message, "code": code})
    return log


def succeed(log):
    with log.turn("Go on."):
        log.say("Going on.")
    return log


def select(log, provider, model="other", **more):
    log.add("model/selection", {"provider": provider, "model": model, **more})
    return log


def stored(root, log, version=4):
    return write_log(root, log.rows if version == 4 else downgrade(log.rows, version))


def analysis_of(path):
    analysis = analyse(session_in(path.parent).current)
    assert analysis.passes, analysis.issues
    return analysis


def codes_of(path):
    return [blocker.code for blocker in analysis_of(path).request.problems]


def add_image(log, home, shade):
    """A message with a picture. Gives the picture's file."""
    data = png(shade)
    digest = hashlib.sha256(data).hexdigest()
    label = {"mediaType": "image/png", "bytes": len(data), "width": 16, "height": 16}
    log.user(f"PICTURE-{shade}")
    log.events[-1]["data"]["content"].append(
        {"type": "image", "attachment": {"attachmentId": f"sha256:{digest}", **label}}
    )
    path = image_path(home, digest)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path
