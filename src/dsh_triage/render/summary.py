"""A stored row of any format in one line that a person can read."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from dsh_triage.conversation import parts
from dsh_triage.language import tr, trn
from dsh_triage.log.messages import result_of, text_of, usage_of
from dsh_triage.log.outcome import outcome_of
from dsh_triage.log.rows import PACKED_TYPES, Damage, Row
from dsh_triage.render.phrases import BRIEF, compact, duration, ending, failure, fields, gist, joined, route, word
from dsh_triage.render.styles import Block, Style
from dsh_triage.schema.event_types import DIRECTORY_CHANGES
from dsh_triage.schema.values import Object, as_count, as_list, as_object, as_string
from dsh_triage.text import safe_line

Phrase = tuple[str, Style]

_WIDTH = 240
_STREAMED = {"text": tr("streamed text"), "reasoning": tr("streamed reasoning"), "tool-call": tr("streamed tool call")}
_MAIN_ARGUMENTS = ("command", "pattern", "file_path", "path", "url", "queries", "query", "objective", "description")
_PARSED_ARGUMENT_BYTES = 2**16
_LEADING_ARGUMENT = re.compile(r'"(?:command|file_path|path|description)":\s*"([^"\\]+)')
_FILE_RESULT = re.compile(r"<path>(.*)</path>\n<type>\w+</type>\n<content>\n(.*)")


def call_subject(call: Object) -> str:
    """What a call is about: its command, its file, its pattern."""
    written = call.get("arguments")
    if isinstance(written, str) and len(written) > _PARSED_ARGUMENT_BYTES:
        leading = _LEADING_ARGUMENT.search(written[:BRIEF] + written[-BRIEF:])
        return joined(leading and leading[1], tr("{count} characters", count=compact(len(written))))
    arguments = parts.arguments_of(call)
    if not isinstance(arguments, dict):
        return word(arguments)
    main = next((key for key in _MAIN_ARGUMENTS if arguments.get(key)), None)
    if main is None:
        return fields(arguments)
    if main == "pattern" and arguments.get("path"):
        return tr("{pattern} in {path}", pattern=word(arguments[main]), path=word(arguments["path"]))
    if main == "file_path" and arguments.get("offset"):
        return tr("{path} from line {line}", path=word(arguments[main]), line=word(arguments["offset"]))
    return joined(arguments[main], arguments.get("path") if main == "command" else None, by=" ")


def _call(data: Object) -> Phrase:
    return joined(data.get("name") or tr("unnamed tool"), call_subject(data), by=" "), Style.COMMAND


def result_status(data: Object, tool: str) -> Phrase:
    """Such as `bash ✓` or `bash ✗ exit 1`."""
    failed = outcome_of(data).code.replace("exit-", "exit ").replace("sandbox-denied", tr("denied by the sandbox"))
    status = f"✗ {failed}" if failed else "✓"
    return joined(tool or data.get("name"), status, by=" "), Style.ERROR if failed else Style.OK


def _result(data: Object, tool: str) -> Phrase:
    status, style = result_status(data, tool)
    output = gist(result_of(data).content)
    if file := _FILE_RESULT.match(output):
        output = joined(file[1], file[2])
    output = re.sub(r"\s*\[exit code: -?\d+\]\s*$", "", output)
    return joined(
        status, output, by=" · " if style is Style.ERROR else " "
    ), Style.PLAIN if style is Style.OK else style


def _user_message(message: Object) -> Phrase:
    speaker, said = parts.speaker_of(message), gist(message.get("content"))
    if speaker in ("user", ""):
        return (said, Style.PROMPT) if said else (tr("(empty submit)"), Style.DIM)
    return joined(speaker, as_object(message.get("source")).get("summary") or said, by=": "), Style.DIM


def _reply(data: Object) -> Phrase:
    message = as_object(data.get("message")) or data
    said = gist(message.get("content"))
    names = [word(call.get("name")) for call in parts.calls_in(message)[:10]]
    thought = text_of(message.get("content"), "reasoning").lstrip()[:BRIEF]
    cut = tr("(cut short)") if data.get("interrupted") else ""
    if said or names:
        calls = names and f"→ {', '.join(names)}"
        return joined(cut, said, calls or "", by=" "), Style.REPLY if said else Style.DIM
    return joined(
        cut, tr("thinking: {text}", text=thought) if thought else tr("(empty reply)"), by=" "
    ), Style.REASONING


def _finish(reason: Object) -> Phrase:
    if reason.get("kind") == "error":
        return joined(tr("request failed"), failure(reason.get("failure")), by=": "), Style.ERROR
    return joined(tr("request ended"), reason.get("kind") or tr("no reply"), by=": "), Style.DIM


def _chunk(data: Object) -> Phrase:
    chunk = as_object(data.get("chunk"))
    kind = chunk.get("type")
    if kind == "finish":
        return _finish(as_object(chunk.get("reason")))
    if usage := usage_of(chunk):
        return tr(
            "usage: {prompt} tokens in, {output} out", prompt=compact(usage.prompt), output=compact(usage.output)
        ), Style.DIM
    detail = chunk.get("blockType") or as_object(chunk.get("block")).get("type")
    return joined(kind, detail or chunk.get("text") or chunk.get("argumentsDelta"), by=" "), Style.DIM


def _retry(data: Object) -> Phrase:
    number, most, delay = word(data.get("retry")), word(data.get("maxRetries")), duration(data.get("delayMs"))
    retry = tr("retry {number} of {most}", number=number, most=most) if most else tr("retry {number}", number=number)
    when = tr("{retry} in {delay}", retry=retry, delay=delay) if delay else retry
    return joined(when, failure(data.get("failure"))), Style.WARNING


def _request(data: Object) -> str:
    header = as_object(data.get("header"))
    tools = trn("{count} tool", "{count} tools", len(as_list(header.get("tools"))))
    return joined(route(header.get("config")), tools, data.get("reason"))


_QUEUED = {"next-turn": tr("queued for next turn"), "next-step": tr("queued for next step")}


def _inbox(data: Object) -> str:
    if inserted := as_list(data.get("inserted")):
        target = word(data.get("target"))
        queued = _QUEUED.get(target) or tr("queued for {target}", target=target)
        return joined(queued, gist(as_object(inserted[0]).get("content")), by=": ")
    count = as_count(data.get("removedCount")) or 0
    if data.get("outcome") == "canceled":
        return trn("cancelled {count} queued message", "cancelled {count} queued messages", count)
    return trn("took {count} queued message", "took {count} queued messages", count)


def _tool_changes(data: Object) -> str:
    content = as_list(as_object(data.get("message")).get("content"))
    signs = {"tool-addition": "+", "tool-removal": "-"}
    blocks = [block for block in map(as_object, content[:40]) if as_string(block.get("type")) in signs]
    changes = " ".join(signs[block["type"]] + word(block.get("toolName")) for block in blocks)
    return tr("tools {changes}", changes=changes) if changes else gist(content)


def _span(data: Object) -> str:
    count, tokens = len(as_list(data.get("shadowedSeqs"))), compact(as_count(data.get("shadowedTokenCount")) or 0)
    return trn("{count} event ({tokens} tokens)", "{count} events ({tokens} tokens)", count, tokens=tokens)


def _todos(data: Object) -> str:
    todos = [as_object(todo) for todo in as_list(data.get("todos"))]
    current = next((todo.get("content") for todo in todos if todo.get("status") == "in_progress"), None)
    done = sum(todo.get("status") == "completed" for todo in todos)
    return joined(tr("{done} of {total} done", done=done, total=len(todos)), current)


def _compacted(data: Object) -> Phrase:
    if "error" in data:
        return joined(tr("compaction failed"), failure(data["error"]), by=": "), Style.ERROR
    return tr("compaction done"), Style.DIM


def _told(style: Style, tell: Callable[[Object], str]) -> Callable[[Object], Phrase]:
    return lambda data: (tell(data), style)


def _pick(*paths: str, style: Style = Style.PLAIN) -> Callable[[Object], Phrase]:
    """A summary that is just these fields, each `key` or `key.key`."""

    def at(data: Object, path: str) -> Any:
        outer, _, inner = path.partition(".")
        return as_object(data.get(outer)).get(inner) if inner else data.get(outer)

    return lambda data: (joined(*(at(data, path) for path in paths)), style)


_SUMMARIES: dict[str, Callable[[Object], Phrase]] = {
    "turn/start": _told(Style.HEADING, lambda data: tr("turn {turn}", turn=word(data.get("turn")))),
    "turn/end": lambda data: ending(data.get("reason")),
    "step/start": _told(Style.DIM, lambda data: tr("step {step}", step=word(data.get("step")))),
    "step/end": _told(Style.DIM, lambda data: ""),
    "assistant/message": _reply,
    "assistant/attempt": lambda data: _finish(parts.finish_of(data.get("stream"))),
    "assistant/chunk": _chunk,
    "system/message": _told(
        Style.DIM, lambda data: gist(as_object(data.get("message")).get("content")) or tr("(empty)")
    ),
    "developer/message": _told(Style.DIM, _tool_changes),
    "tool/call": _call,
    "tool/ptc-dispatch-start": _call,
    "request/header": _told(Style.DIM, _request),
    "request/context": _told(
        Style.DIM,
        lambda data: joined(
            route(data), (n := as_count(data.get("contextWindow"))) and tr("{size} window", size=compact(n))
        ),
    ),
    "model/selection": _told(Style.PLAIN, route),
    "llm/retry": _retry,
    "llm/retry-started": _told(Style.DIM, lambda data: tr("retry {number} starts", number=word(data.get("retry")))),
    "compaction/start": _told(Style.DIM, lambda data: tr("compaction starts")),
    "compaction/summary": _told(
        Style.PLAIN, lambda data: tr("{events} summed up: {text}", events=_span(data), text=gist(data.get("summary")))
    ),
    "compaction/prune": _told(Style.PLAIN, lambda data: tr("{events} pruned", events=_span(data))),
    "compaction/end": _compacted,
    "session/title": _pick("title"),
    "session/title-llm-request": _told(
        Style.DIM, lambda data: tr("title asked of {model}", model=route(data.get("route")))
    ),
    "session/end-seed": _told(
        Style.DIM, lambda data: tr("end of inherited history") if data.get("inherited") else tr("reopened")
    ),
    "session-log-deepseek/delivery-accepted": _told(
        Style.DIM, lambda data: tr("uploaded through seq {seq}", seq=word(data.get("throughSeq")))
    ),
    "agent/inbox/spliced": _told(Style.DIM, _inbox),
    "subagent/descriptor": _pick("label", "mode", "provider"),
    "subagent/catalog": _pick("label", "mode", "childId"),
    "command/run": _told(Style.PROMPT, lambda data: joined(f"/{word(data.get('name'))}", data.get("args"), by=" ")),
    "command/done": _pick("kind", "text"),
    "approval/asked": _pick("toolName", "reason", style=Style.WARNING),
    "approval/decided": _pick("outcome"),
    "approval/policy": _pick("policy", style=Style.DIM),
    "sandbox/mode": _pick("mode", style=Style.DIM),
    "permission/preset": _pick("preset", style=Style.DIM),
    "plan/mode": _told(Style.PLAIN, lambda data: tr("plan mode on") if data.get("active") else tr("plan mode off")),
    "todo/write": _told(Style.PLAIN, _todos),
    "goal/change": _pick("operation", "goal.objective", "goal.blockedReason"),
    "schedule/change": _pick("operation", "schedule.prompt", "id"),
    "hook/invoked": _pick("point", "handlerId", style=Style.DIM),
    "hook/result": _pick("point", "decision", "stderrSummary"),
    "feedback/message-put": _pick("item.rating", "item.note"),
    "team/member": _pick("member.name", "member.phase", "member.error"),
    "team/task": _pick("task.subject", "task.status"),
    "team/message/queued": _told(Style.PLAIN, lambda data: gist(as_object(data.get("message")).get("content"))),
    **dict.fromkeys(DIRECTORY_CHANGES, _pick("cwd")),
    "team/mode": _pick("enabled", style=Style.DIM),
    "action-cards/decision": _pick("action", "phase"),
    "job/registered": _pick("kind", "label", style=Style.DIM),
    "job/settled": _pick("status", "detail", "label", style=Style.DIM),
}


def _phrase(row: Row, tool: str) -> Phrase:
    if row.damage is not None:
        return row.detail, Style.WARNING if row.damage is Damage.TORN_TAIL else Style.ERROR
    if not isinstance(row.value, dict):
        return joined(tr("not an event"), word(row.value) or "null", by=": "), Style.ERROR
    kind, data = parts.kind_of(row), row.value.get("data")
    if kind == "session" and data is None:
        header = row.value
        parent, form = word(header.get("parentSession")), tr("format v{version}", version=word(header.get("version")))
        origin = parent and (
            tr("sub-agent of {id}", id=parent) if header.get("origin") else tr("fork of {id}", id=parent)
        )
        return joined(form, header.get("cwd"), header.get("id"), origin), Style.DIM
    if not isinstance(data, dict):
        return joined(tr("data is not an object"), data, by=": ") if "data" in row.value else tr(
            "no data"
        ), Style.WARNING
    if kind in parts.RESULT_TYPES:
        return _result(data, tool)
    if kind == "user/message":
        return _user_message(parts.message_in(row))
    if kind in PACKED_TYPES:
        return joined(data.get("name"), parts.chunk_text(row)[1], by=" "), Style.DIM
    if kind in _SUMMARIES:
        return _SUMMARIES[kind](data)
    return fields(data, skip=("turn", "step")), Style.PLAIN


def summarise(row: Row, tool: str = "") -> Block:
    """One safe line. A result does not name its `tool`, so pass that where it is known."""
    text, style = _phrase(row, tool)
    if parts.is_replacement(row):
        first, last = map(word, parts.replaced_span(row))
        text = joined(tr("replaces {seqs}", seqs=first if first == last else f"{first}..{last}"), text)
    return Block(safe_line(text, _WIDTH), style)


def summarise_chunks(rows: Sequence[Row]) -> Block:
    """One line for a run of v0 or v1 chunk rows; the first few hundred of a long run are enough."""
    if rows and parts.is_failure(rows[-1]):
        return summarise(rows[-1])
    pieces = [parts.chunk_text(row) for row in rows[:BRIEF]]
    for wanted, label in _STREAMED.items():
        if said := "".join(text[:BRIEF] for kind, text in pieces if kind == wanted).strip():
            return Block(safe_line(f"{label}: {said}", _WIDTH), Style.DIM)
    return Block(tr("streamed no text"), Style.DIM)
