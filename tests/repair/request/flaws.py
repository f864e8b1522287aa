"""Edits to a recorded log's rows, each of which makes its next request unsendable."""

import json
from pathlib import Path

from dsh_triage.log.writer import encode_log, encode_row
from tests.harness.logs import newest_log, read_rows, renumber


def edit_log(folder: Path, *flaws):
    header, *rows = read_rows(folder)
    for flaw in flaws:
        flaw(rows)
    newest_log(folder).write_bytes(b"".join(encode_log(map(encode_row, [header, *renumber(rows)]), True)))


def of_type(rows, kind):
    return [row for row in rows if row["type"] == kind]


def content(row):
    return row["data"].get("message", row["data"])["content"]


def prompts(rows):
    return [row for row in of_type(rows, "user/message") if row["data"]["source"]["kind"] == "user"]


def calling_replies(rows):
    return [row for row in of_type(rows, "assistant/message") if content(row)[-1]["type"] == "tool-call"]


def plugin_message(text, **envelope):
    message = {"role": "user", "id": text, "source": {"kind": "plugin:notes"}}
    data = {**message, "content": [{"type": "text", "text": text}]}
    return {"type": "user/message", "time": 1, "data": data, "surfaceOp": "append", **envelope}


def replace_span(rows, first, last):
    covered = [row["seq"] for row in rows[rows.index(first) : rows.index(last) + 1] if "surfaceOp" in row]
    span = {"op": "replace", "startSeq": covered[0], "endSeq": covered[-1]}
    rows.append(plugin_message("SUMMARY", surfaceOp=span, sourceEventSeqs=covered))


def note_among_results(rows):
    rows.insert(rows.index(of_type(rows, "tool/result")[1]), plugin_message("NOTE"))


def summary_takes_call(rows):
    replace_span(rows, calling_replies(rows)[0], calling_replies(rows)[0])


def summary_takes_result(rows):
    replace_span(rows, of_type(rows, "tool/result")[0], of_type(rows, "tool/result")[0])


def foreign_blocks(rows):
    content(prompts(rows)[0]).append("BARE-STRING")
    content(of_type(rows, "tool/result")[0]).append({"type": "card", "body": "CARD-BODY"})
    content(of_type(rows, "assistant/message")[1]).append({"type": "chart", "title": "CHART-TITLE"})


def empty_reply(rows):
    content(of_type(rows, "assistant/message")[-1])[:] = [{"type": "reasoning", "text": ""}]


def nameless_call(rows):
    content(calling_replies(rows)[0])[-1]["name"] = of_type(rows, "tool/call")[1]["data"]["name"] = ""


def long_id(rows):
    old = json.dumps(of_type(rows, "tool/call")[0]["data"]["callId"])
    rows[:] = json.loads(json.dumps(rows).replace(old, json.dumps("call_" + "x" * 90)))


def no_reasoning(rows):
    for reply in calling_replies(rows):
        del content(reply)[0], reply["data"]["message"]["source"]["replayState"]["blocks"][0]


def half_in_result(rows):
    content(of_type(rows, "tool/result")[0])[0]["text"] += "\ud83d"


def half_in_arguments(rows):
    arguments = '{"file_path": "cut \\ud83d"}'
    content(calling_replies(rows)[0])[-1]["arguments"] = of_type(rows, "tool/call")[1]["data"]["arguments"] = arguments


def huge_reply(rows):
    content(of_type(rows, "assistant/message")[-1])[-1]["text"] += " " + huge("REPLY")


def mislabelled_image(rows):
    content(prompts(rows)[0])[-1]["attachment"].update(mediaType="image/jpeg", width=9)


def huge(name):
    filler = "and so on " * 20_000
    return f"START-{name} {filler} MIDDLE-{name} {filler} END-{name}"


def signed_reply(rows):
    calling_replies(rows)[0]["data"]["message"]["source"]["replayState"] = {"blocks": [{"signature": "SIGNED"}]}


def reference_in_result(rows):
    of_type(rows, "tool/result")[0]["data"]["message"]["content"][0]["text"] = '{"$ref": "#/a"}'


def queue_huge_prompt(log):
    of_type(log.events, "request/context")[0]["data"]["contextWindow"] = 10_000
    content = [{"type": "text", "text": "x" * 50_000}]
    message = {"role": "user", "id": "waiting", "source": {"kind": "user"}, "content": content}
    log.add("agent/inbox/spliced", {"target": "next-turn", "start": 0, "inserted": [message]})
    return log
