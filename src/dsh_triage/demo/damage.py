"""Sessions that DSH refuses, each for a cause that its users have met."""

from copy import deepcopy
from pathlib import Path

from dsh_triage.demo import stories
from dsh_triage.demo.builder import LogBuilder, text_blocks
from dsh_triage.demo.files import stored_pieces
from dsh_triage.demo.tools import shell


def late_dispatch(log: LogBuilder) -> None:
    """A program that the model wrote went on calling tools after the user had stopped the turn."""
    log.start_turn("Resize every product photo to 800 pixels.")
    shell(log, "Count the photos", "ls photos | wc -l", "1412")
    code = "for (const dir of ['a', 'b']) await tools.bash({command: `mogrify -resize 800 photos/${dir}*`})"
    with log.step():
        call = log.new_call("run_code", {"description": "Resize the photos", "code": code})
        log.reply("I will do it in batches.", [call])
        log.start_call(call)
        log.wait(14)
        log.result(call, "The tool call was aborted.", error="ABORTED")
    log.end_turn("aborted", reason={"kind": "user"})
    dispatch = {"rootCallId": call.id, "parentCallId": call.id, "subCallId": f"{call.id}:ptc:2", "name": "bash"}
    arguments = {"command": "mogrify -resize 800 photos/b*"}
    log.add("tool/ptc-dispatch-start", {**dispatch, "arguments": arguments})
    log.add("tool/ptc-dispatch", {**dispatch, "arguments": arguments, "isError": False, "content": text_blocks("")})
    log.wait(40)
    with log.turn("Stop. Keep the originals this time."):
        shell(log, "Restore the originals", "git restore photos", "")
        log.say("The originals are back. I will write the small copies to `photos/800/`.")


def two_writers(log: LogBuilder) -> None:
    """A second DSH opened the same session, and numbered its events from the same place."""
    stories.upgrade_orm(log)
    other = deepcopy(log)
    shared = len(log.events)
    with log.turn("Commit that."):
        shell(log, "Commit", "git commit -am 'Upgrade SQLAlchemy'", "[main 4e1d9aa] Upgrade SQLAlchemy")
        log.say("Committed as `4e1d9aa`.")
    other.time = log.time + 30_000
    other.add("session/end-seed", {})
    log.events += other.events[shared:]
    log.time = other.time


def plugin_event(log: LogBuilder) -> None:
    """A plugin stored an event of its own without marking it ignorable."""
    stories.sync_conflicts(log)
    log.add("cost-tracker/total", {"currency": "CNY", "amount": 0.04})
    with log.turn("就按三方合并来做。"):
        shell(log, "安装合并库", "pip install merge3", "Successfully installed merge3-0.0.15")
        log.say("依赖已装好，下一步修改 `sync.py`。")


def lost_result(log: LogBuilder) -> None:
    """A step ended while one of its calls had no result."""
    with log.turn("Is the staging API up?"):
        with log.step():
            call = log.new_call("bash", {"description": "Check its health", "command": "curl -s staging:8080/health"})
            log.reply("", [call])
            log.start_call(call)
        shell(log, "List the containers", "docker ps --format '{{.Names}} {{.Status}}'", "api Restarting (1)")
        log.say("No: the `api` container keeps restarting.")


def flip_a_bit(log: LogBuilder, path: Path) -> None:
    """Spoils one frame in the middle of the stored file."""
    frames = stored_pieces(log.rows)
    spoilt = bytearray(frames[-3])
    spoilt[len(spoilt) // 2] ^= 0x10
    path.write_bytes(b"".join([*frames[:-3], spoilt, *frames[-2:]]))
