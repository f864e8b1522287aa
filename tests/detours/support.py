"""Sessions written as lists of steps, and the signals that the single pass finds in them."""

import tempfile
from pathlib import Path

from dsh_triage.analysis.single_pass import analyse
from dsh_triage.log.source import LogFile
from dsh_triage.settings import Thresholds
from tests.harness.logs import LogBuilder, write_log


def use(name, output="", error=None, /, **arguments):
    return lambda log: log.use(name, arguments, output, error=error)


def bash(command, output="(no output)", exit_code=0, **more):
    return use("bash", f"{output}\n[exit code: {exit_code}]" if exit_code else output, command=command, **more)


def grep(pattern="TAX"):
    return use("grep", "No matches found", pattern=pattern)


def read(path="a.py", first=1, last=10, text="line"):
    lines = "".join(f"{number}: {text} {number}\n" for number in range(first, last + 1))
    output = f"<path>{path}</path>\n<type>file</type>\n<content>\n{lines}\n(Showing lines)\n</content>"
    return use("read", output, file_path=path, offset=first, limit=last - first + 1)


def edit(old, new, path="a.py", error=None):
    output = "Error: old_string was not found" if error else f"The file {path} has been updated successfully."
    return use("edit", output, error, file_path=path, old_string=old, new_string=new)


def write(content, path="a.py"):
    return use("write", "Updated file", file_path=path, content=content)


def create(content, path):
    return use("write", "<content>\nCreated file\n</content>", file_path=path, content=content)


def todo(text="Work"):
    return use("todo_write", "Updated", todos=[{"content": text, "status": "pending"}])


def prompt(text="Try again."):
    def next_turn(log):
        log.end_turn()
        log.start_turn(text)

    return next_turn


def pwsh(command, output="(no output)", exit_code=0, **more):
    return use("pwsh", f"{output}\n[exit code: {exit_code}]" if exit_code else output, command=command, **more)


def taking(seconds, name, output, /, **arguments):
    return lambda log: log.use(name, arguments, output, seconds=seconds)


def next_turn(text, kind="completed", **reason):
    def step(log):
        log.end_turn(kind, **reason)
        log.start_turn(text)

    return step


def goal_round(log):
    log.end_turn()
    log.start_turn()
    with log.step():
        log.user("Go on with the goal.", "goal", goalId="g", revision=1, round=log.turn_number)


def compact(log):
    log.compact("So far, so good.")


def say(text="Fine.", reasoning=""):
    return lambda log: log.say(text, reasoning=reasoning)


def billed(cached, fresh):
    """A step with these tokens. If `cached` is None, the provider gives no figure."""

    def step(log):
        usage = {"inputTokens": fresh, "outputTokens": 10}
        if cached is not None:
            usage["cacheReadTokens"] = cached
        data = log.events[log.say("Fine.")]["data"]
        data["usage"] = data["stream"][-2]["chunk"]["usage"] = usage

    return step


def together(*calls):
    """One step with several calls, each a name, arguments and output."""

    def step(log):
        made = [log.new_call(name, arguments) for name, arguments, _ in calls]
        with log.step():
            log.reply("", made)
            for call in made:
                log.start_call(call)
            for call, (_, _, output) in zip(made, calls, strict=True):
                log.result(call, output)

    return step


def session(*steps, name="session-1"):
    return played(LogBuilder(name), *steps)


def played(log, *steps):
    with log.turn("Go."):
        for step in steps:
            step(log)
    return log


def detours_in(rows, **thresholds):
    with tempfile.TemporaryDirectory() as root:
        return detours_at(write_log(Path(root), rows, compressed=False), **thresholds)


def detours_at(path, **thresholds):
    return analyse(LogFile(path), Thresholds(**thresholds)).detours


def signals(*steps, **thresholds):
    return detours_in(session(*steps).rows, **thresholds).signals


def names(found):
    return [f"{signal.kind}/{signal.sub}" for signal in found]
