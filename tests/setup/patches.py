"""Patch files as people really save them."""

ROW = "- insert:\n    - id: style\n      name: ./style.mjs\n"
ENTRIES = [{"insert": [{"id": "style", "name": "./style.mjs"}]}]


def crlf(text):
    return text.replace("\n", "\r\n")


TAKEN = {
    "fresh": "# mine\n[]\n",
    "bom and crlf": "\ufeff" + crlf(ROW),
    "comment in gbk": "# 中文\n".encode("gbk") + ROW.encode(),
    "json with tabs": '[\n\t{\n\t\t"id": "x",\n\t\t"config": {"a":1}\n\t}\n]\n',
    "tab after the colon": "- id:\tx\t# why\n\t\n",
    "tab in a text": "- id: x\n  config:\n    a: |\n      one\n      \ttwo\n",
    "code": "- id: x\n  config: {a: !!js process.env.A?.b}\n",
    "question mark": "- {id: x, config: {url: http://a/b?c=d}}\n",
    "chinese anchor": "- &中.文 {id: x}\n- *中.文\n",
    "anchor used again": "- &a {id: x}\n- &a {id: y}\n- *a\n",
    "document markers": f"---\n{ROW}...\n",
    "escapes": '- id: x\n  config: {a: "\\/ \\ud83d\\ude00 \\e"}\n',
    "same id twice": ROW + ROW,
    "no insert": "- insert:\n",
    "unknown keys": "- plugins: [a]\n",
    "merge key": "- &a {id: x}\n- <<: *a\n",
    "text as a row": "- insert: [style]\n",
    "date and sign": "- id: x\n  config: {a: 2026-01-01, b: =, c: 1_000, d: 0o7}\n",
    "indented": "  - id: x\n  - id: y\n",
}

SLIPS = {
    "after brackets": ("# mine\n[]\n" + ROW, "# mine\n" + ROW),
    "after brackets, crlf": (crlf("\ufeff[] # none\n" + ROW), crlf("\ufeff# none\n" + ROW)),
    "glued to brackets": ("[]" + ROW, ROW),
    "glued to a value": ("- id: x\n  disabled: true" + ROW, "- id: x\n  disabled: true\n" + ROW),
    "glued to a name": (crlf(ROW[:-1] + "- id: x\n"), crlf(ROW + "- id: x\n")),
    "before brackets": (ROW + "[]\n", ROW),
    "empty": ("", "[]\n"),
    "only comments": (crlf("# a\n# b"), crlf("# a\n# b\n[]\n")),
    "zeros": (b"\0" * 40, "[]\n"),
    "utf-16": (ROW.encode("utf-16"), ROW),
    "utf-16 appended": (b"[]\n" + ROW.encode("utf-16-le"), ROW),
    "two documents": (f"{ROW}---\n- id: x\n", f"{ROW}# ---\n- id: x\n"),
    "bare scope": ("- id: x\n  name: @acme/x # mine\n", '- id: x\n  name: "@acme/x" # mine\n'),
    "colon in a text": ("- id: x\n  config:\n    a: Note: this\n", '- id: x\n  config:\n    a: "Note: this"\n'),
    "windows path": ('- id: x\n  name: "C:\\Users\\x.mjs"\n', '- id: x\n  name: "C:\\\\Users\\\\x.mjs"\n'),
    "tabs": (ROW.replace("    ", "\t"), ROW.replace("    ", "  ")),
    "tab after the dash": ("-\tid: x\n", "- id: x\n"),
    "one space too many": (ROW.replace(" name", "  name"), ROW),
    "one space too few": (ROW.replace(" name", "name"), ROW),
    "no dash": ("id: x\ndisabled: true\n", "- id: x\n  disabled: true\n"),
    "no dash under insert": ("- insert:\n    id: style\n    name: ./style.mjs\n", ROW),
    "empty entry": ("-\n" + ROW, "# -\n" + ROW),
    "same line twice": (
        "- id: x\n  disabled: true\n  disabled: true\n",
        "- id: x\n  disabled: true\n#   disabled: true\n",
    ),
}
"""Each as it is, and as it is corrected."""

BROKEN_ENTRIES = {
    "open bracket": "- id: x\n  config: {a: [1\n",
    "key twice": "- id: x\n  config: {a: 1}\n  config: {a: 2}\n",
    "unknown tag": "- id: x\n  config: !env A\n",
    "unknown alias": "- id: x\n  config:\n    - *nothing\n",
    "text as an entry": "- style\n",
}
