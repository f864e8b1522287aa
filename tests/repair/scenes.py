"""Healthy logs to break, and short ways to repair them."""

from dsh_triage.demo.downgrade import downgrade
from dsh_triage.repair.plan import apply_repair
from dsh_triage.repair.planner import plan_repair
from dsh_triage.schema.event_types import SURFACE_TYPES
from dsh_triage.store.targets import select
from tests.harness.logs import LogBuilder, read_rows, snapshot, write_log


def short(session_id="session-1", **header):
    log = LogBuilder(session_id, **header)
    with log.turn("What is here?"):
        log.use("bash", {"command": "ls"}, "cart.py", text="Listing.")
        log.say("One file.")
    with log.turn("Thanks"):
        log.say("Welcome.")
    return log


def busy(compacted=False):
    """Parallel calls, sub-calls, retries, a title and an upload marker; if asked, a prune and a summary."""
    log = LogBuilder()
    for turn in range(3):
        with log.turn(f"Prompt {turn}"):
            calls = [log.new_call("bash", {"command": f"cat {turn}{name}"}) for name in "ab"]
            with log.step():
                log.retries(3)
                log.reply(f"Reading {turn}.", calls, reasoning="Both at once.")
                for call in calls:
                    call_id = log.events[log.start_call(call)]["data"]["callId"]
                    ids = {"rootCallId": call_id, "parentCallId": call_id, "subCallId": f"{call_id}:ptc:1"}
                    dispatch = {**ids, "name": "read", "arguments": {"path": call_id[-4:]}}
                    log.add("tool/ptc-dispatch-start", dispatch)
                    log.add("tool/ptc-dispatch", {**dispatch, "isError": False, "content": []})
                    result = log.result(call, f"output of {call_id[-4:]}")
            if not turn:
                log.title("Reading")
            marker = {"sessionId": log.header["id"], "sessionFormatVersion": 4, "throughSeq": len(log.events) - 1}
            log.add("session-log-deepseek/delivery-accepted", marker)
            if compacted and turn == 1:
                log.prune(result)
                log.compact("Files were read.")
            log.say(f"Done {turn}.")
    return log


def rewind(log, taken_back):
    """A plugin's marker, in the form that DSH accepts."""
    message = {"id": log.new_id(), "role": "user", "content": [], "source": {"kind": "runtime-context"}}
    return log.replace("user/message", message, taken_back)


def seen_by_the_model(events):
    """The content of each message on the surface, from events that DSH has read."""
    surface = []
    for event in events:
        if event["type"] in SURFACE_TYPES:
            start = end = len(surface)
            if (operation := event["surfaceOp"]) != "append":
                seqs = [each["seq"] for each in surface]
                start, end = seqs.index(operation["startSeq"]), seqs.index(operation["endSeq"])
            surface[start : end + 1] = [event]
    return [event["data"].get("message", event["data"])["content"] for event in surface]


def in_format(log, version):
    return log.rows if version == 4 else downgrade(log.rows, version)


def find(rows, kind, nth=0):
    return [at for at, row in enumerate(rows) if row.get("type") == kind][nth]


def with_plugin_event(log):
    log.add("cost-meter/sample", {"cents": 3})
    return log


def plan_for(path, allow_loss=False):
    selection = select([path if path.is_dir() else path.parent])
    return plan_repair(selection.store, selection.sessions[0], allow_loss)


def names(plan):
    return {applied.repair.name for applied in plan.repairs} - {"renumber"}


def repaired(root, rows, allow_loss=False, compressed=True):
    """The plan, and the rows that it leaves."""
    plan = plan_for(write_log(root, rows, compressed=compressed), allow_loss)
    apply_repair(plan)
    return plan, read_rows(plan.directory)


def logs_in(root):
    return {path: content for path, content in snapshot(root).items() if content}
