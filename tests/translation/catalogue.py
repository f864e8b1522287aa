"""Keeps the Chinese catalogue in step with the source: `python -m tests.translation.catalogue`.

It adds each new text to the `.po` with an empty translation, drops those that are gone, and compiles the `.mo`.
"""

import ast
from io import BytesIO
from pathlib import Path

from babel.messages import Catalog
from babel.messages.mofile import read_mo, write_mo
from babel.messages.pofile import read_po, write_po

from dsh_triage.language import DOMAIN, LOCALE_FOLDER

SOURCE = LOCALE_FOLDER.parent
PO = LOCALE_FOLDER / "zh_CN" / "LC_MESSAGES" / f"{DOMAIN}.po"
MO = PO.with_suffix(".mo")

OF_ARGPARSE = (
    "usage: ",
    "positional arguments",
    "options",
    "show this help message and exit",
    "%(prog)s: error: %(message)s\n",
    "argument %(argument_name)s: %(message)s",
    "unrecognized arguments: %s",
    "the following arguments are required: %s",
    "one of the arguments %s is required",
    "not allowed with argument %s",
    "expected one argument",
    "expected at least one argument",
    "ambiguous option: %(option)s could match %(matches)s",
    "invalid %(type)s value: %(value)r",
    "invalid choice: %(value)r (choose from %(choices)s)",
)


def calls():
    """Each call of `tr` or `trn`, with its file and the arguments that hold its templates."""
    for path in sorted(SOURCE.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("tr", "trn"):
                yield path.relative_to(SOURCE).as_posix(), node, node.args[: 1 if node.func.id == "tr" else 2]


def texts():
    """From a template, or a pair of them for one and many, to the first file that has it."""
    found = dict.fromkeys(OF_ARGPARSE, "argparse")
    for file, _, templates in sorted(calls(), key=lambda each: (each[0], each[1].lineno)):
        values = tuple(map(ast.literal_eval, templates))
        found.setdefault(values if len(values) > 1 else values[0], file)
    return found


def read(path: Path = PO):
    return read_po(BytesIO(path.read_bytes()))


def compiled(catalog):
    write_mo(stream := BytesIO(), catalog)
    return stream.getvalue()


def entries_of(mo):
    return {str(message.id): message.string for message in read_mo(BytesIO(mo)) if message.id}


def renew(old):
    new = Catalog("zh_CN", DOMAIN, old.header_comment, "dsh-triage", fuzzy=False)
    new.mime_headers = old.mime_headers
    for text, file in texts().items():
        known = old.get(text)
        new.add(text, known.string if known and known.id == text else "", locations=[(file, None)]).flags.clear()
    write_po(stream := BytesIO(), new, width=120, include_lineno=False)
    PO.write_bytes(stream.getvalue())
    MO.write_bytes(compiled(read()))


if __name__ == "__main__":
    renew(read())
