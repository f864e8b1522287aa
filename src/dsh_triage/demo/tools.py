"""Whole steps that use DSH's standard tools, with the output those tools give."""

from dsh_triage.demo.builder import LogBuilder


def shell(log: LogBuilder, description: str, command: str, output: str, *, status: int = 0, text: str = "") -> int:
    marker = f"\n[exit code: {status}]" if status else ""
    arguments = {"description": description, "command": command}
    return log.use("bash", arguments, output + marker, text=text, seconds=0.4 + len(output) % 50 / 10)


def read(log: LogBuilder, name: str, source: str, *, text: str = "", reasoning: str = "") -> int:
    lines = source.splitlines()
    body = "\n".join(f"{number}: {line}" for number, line in enumerate(lines, 1))
    path = f"{log.header['cwd']}/{name}"
    footer = f"(End of file - total {len(lines)} lines)"
    output = f"<path>{path}</path>\n<type>file</type>\n<content>\n{body}\n\n{footer}\n</content>"
    seq = log.use("read", {"file_path": name}, output, text=text, reasoning=reasoning)
    numbered = [{"number": number, "text": line} for number, line in enumerate(lines, 1)]
    log.events[seq + 1]["data"]["meta"] = {"path": path, "offset": 1, "lines": numbered, "totalLines": len(lines)}
    return seq


def edit(log: LogBuilder, name: str, old: str, new: str, *, text: str = "") -> int:
    output = f"The file {log.header['cwd']}/{name} has been updated successfully."
    return log.use("edit", {"file_path": name, "old_string": old, "new_string": new}, output, text=text)


def grep(log: LogBuilder, pattern: str, output: str = "No matches found", *, text: str = "") -> int:
    return log.use("grep", {"pattern": pattern, "path": "."}, output, text=text)
