"""Examples of the problems that need a whole home. Each is given a `small_home`, and harms its session `one`."""

import sys

from dsh_triage.store.workspaces import registry_path
from tests.repair.home.homes import REGISTRY_FAULTS
from tests.repair.home.test_silent_loss import write_checkpoint
from tests.repair.request import flaws
from tests.repair.request.scenes import RISK, add_image, fail, started
from tests.setup.homes import SETUP_EXAMPLES

FOREIGN = "/home/dev/shop" if sys.platform == "win32" else "C:\\Users\\开发\\shop"


def refused(error, *edits, images=0, code="INVALID_REQUEST"):
    """The session's last two turns ended with this error."""

    def harm(home):
        log = started("one", home.project)
        log.start_turn("Look.")
        for shade in range(images):
            add_image(log, home.path, shade)
        log.say("I see.")
        log.end_turn()
        fail(fail(log, error, code=code), error, code=code).write(home.root)
        flaws.edit_log(home.folder("one"), *edits)

    return harm


def with_image(edit):
    def harm(home):
        log = started("one", home.project)
        with log.turn("Look."):
            file = add_image(log, home.path, 1)
            edit(file, log.events[-1]["data"]["content"][-1]["attachment"])
            log.say("I see.")
        log.write(home.root)

    return harm


def nameless_call(rows):
    flaws.content(flaws.calling_replies(rows)[0])[-1]["name"] = flaws.of_type(rows, "tool/call")[0]["data"]["name"] = ""


def no_reasoning(rows):
    del flaws.content(flaws.calling_replies(rows)[0])[0]


def lost_turns(home):
    write_checkpoint(home, "one")
    home.keep_turns("one", 1)


def conflict_copy(home):
    whole = home.keep_turns("one", 1)
    (home.folder("one") / "session.v4.jsonl 2.zstd").write_bytes(whole)


HOME_EXAMPLES = {
    **SETUP_EXAMPLES,
    "call-order": refused("DeepSeek Messages tool result has no matching call", flaws.summary_takes_call),
    "foreign-block": refused("DeepSeek Messages cannot represent assistant content", flaws.foreign_blocks),
    "empty-message": refused("content or tool_calls must be set", flaws.empty_reply),
    "call-name": refused("function name cannot be empty", nameless_call),
    "call-id": refused("tool call id too long", flaws.long_id),
    "reasoning-missing": refused("reasoning_content in the thinking mode must be passed back", no_reasoning),
    "half-character": refused("unexpected end of hex escape", flaws.half_in_result),
    "too-many-images": refused("Too many images: at most 1 images", images=2),
    "image-refused": refused("Could not process image", images=1),
    "context-overflow": refused("maximum context length is 1000 tokens", flaws.huge_reply),
    "content-refused": refused(RISK),
    "request-refused": refused("400 Bad request"),
    "result-reference": refused("The referenced name in function_response.response", flaws.reference_in_result),
    "reasoning-signature": refused("Invalid `signature` in `thinking` block", flaws.signed_reply),
    "queued-too-long": lambda home: flaws.queue_huge_prompt(started("one", home.project)).write(home.root),
    "refused-once": lambda home: fail(started("one", home.project), "400 Bad request").write(home.root),
    "model-unknown": refused("Model Not Exist"),
    "route-setting": refused("Invalid max_tokens value"),
    "gateway-refuses": refused("unapproved channel"),
    "too-many-tools": refused("too many tools"),
    "plugin-fails-turn": refused("ctx.old is not a function", code="UNKNOWN"),
    "attachment-missing": with_image(lambda file, _: file.unlink()),
    "attachment-mislabelled": with_image(lambda _, label: label.update(bytes=9)),
    "registry-broken": lambda home: home.edit_registry(REGISTRY_FAULTS["in two workspaces"]),
    "registry-unreadable": lambda home: registry_path(home.path).write_bytes(b"{"),
    "not-in-workspace": lambda home: home.unlist("one"),
    "preset-gone": lambda home: home.set_header("one", agentPreset="uninstalled"),
    "provider-gone": lambda home: home.select_model("one", "uninstalled", "big"),
    "folder-gone": lambda home: home.project.rmdir(),
    "foreign-folder": lambda home: home.set_folder("one", FOREIGN),
    "lost-turns": lost_turns,
    "conflict-copy": conflict_copy,
    "archived": lambda home: home.archive("one"),
}
