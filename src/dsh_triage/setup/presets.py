"""Presets that DSH cannot mount, and instructions that hold {{…}} which it cannot fill in."""

import re
from collections.abc import Iterator

from yaml import Node, ScalarNode

from dsh_triage.catalogue.startup import PRESET_BROKEN, PROMPT_VARIABLE
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.problem import Problem
from dsh_triage.schema.values import as_object, as_string
from dsh_triage.setup.found import Correction, SetupProblem, place
from dsh_triage.setup.parts import Sources, members_of, switched_off
from dsh_triage.store.home_files import SHIPPED_PACKAGES, FileEdit
from dsh_triage.store.layers import Profile, ProfileRow, Written
from dsh_triage.store.yaml_text import Code, child, items_of, line_of, pairs_of, replaced

_PERSONA = "@deepseek-ai/dsh-persona"
_VARIABLES = ("provider", "model")
_REFERENCE = re.compile(r"\{\{([^{}]*)\}\}(?!\})|\{\{+(?=.*\}\})", re.DOTALL)


def preset_row(profile: Profile, name: str) -> ProfileRow | None:
    rows = (row for row in profile.rows.values() if not row.disabled and "plugins" in row.config)
    return next((row for row in rows if row.config.get("id") == name), None)


def of_preset(profile: Profile, name: str, sources: Sources) -> Iterator[SetupProblem]:
    row = preset_row(profile, name)
    preset = row.source_of("config") if row else None
    if row is None or preset is None:
        return
    for persona in (member for member in members_of(preset) if member.value.get("name") == _PERSONA):
        config, node = persona.value.get("config"), child(persona.node, "config")
        if not isinstance(config, Code) and as_object(config).get("prefix") is None:
            yield _without_prefix(profile, row, persona)
        for key in ("prefix", "suffix"):
            text = as_object(config).get(key)
            unknown = [] if isinstance(text, Code) else _unknown_references(as_string(text), sources)
            if unknown and (scalar := child(node, key)):
                yield _with_reference(profile, row, persona, scalar, unknown)


def doubts_on(profile: Profile, name: str) -> Iterator[str]:
    """A package that the home lacks may be installed beside DSH."""
    row = preset_row(profile, name)
    preset = row.source_of("config") if row else None
    for member in members_of(preset) if preset else ():
        package = as_string(member.value.get("name"))
        is_foreign = re.fullmatch(r"(?:@[\w.-]+/)?\w[\w.-]*", package) and not package.startswith(SHIPPED_PACKAGES)
        if is_foreign and profile.package_folder(package) is None:
            yield tr("Whether DSH finds {name}. A preset needs it, and it is not in the home.", name=package)


def _without_prefix(profile: Profile, row: ProfileRow, persona: Written) -> SetupProblem:
    old = next((key for key, _ in pairs_of(child(persona.node, "config")) if key.value == "text"), None)
    path, where = persona.layer.path, place(persona.layer.path, line_of(old or persona.node))
    if old is None or "prefix" in persona.value["config"]:
        detail = tr("{place}: the preset's persona has no `prefix`. Write its instructions there.", place=where)
        return SetupProblem(Problem(PRESET_BROKEN.id, detail, path=path))
    detail = tr("{place}: the preset gives its persona as `text`, which DSH now calls `prefix`.", place=where)
    edit = persona.layer.edit(replaced(persona.layer.text, old, "prefix"))
    correction = _correction(profile, row, tr("Rename `text` to `prefix`."), edit)
    return SetupProblem(Problem(PRESET_BROKEN.id, detail, path=path), correction)


def _unknown_references(text: str, sources: Sources) -> list[str]:
    """`cwd` was a variable in some releases, so only a failed turn shows that it is none."""
    return [
        found[0]
        for found in _REFERENCE.finditer(text)
        if found[1] not in (*_VARIABLES, "cwd") and not (found[1] and sources.may_register_variable(found[1]))
    ]


def _with_reference(
    profile: Profile, row: ProfileRow, holder: Written, scalar: Node, references: list[str]
) -> SetupProblem:
    text, start, end = holder.layer.text, scalar.start_mark.index, scalar.end_mark.index
    line = text.count("\n", 0, max(start, text.find(references[0], start, end))) + 1
    where = place(holder.layer.path, line)
    detail = tr("{place}: DSH takes {text} for a variable, and has no such one.", place=where, text=references[0][:60])

    def harmless(found: re.Match[str]) -> str:
        if found[0] not in references:
            return found[0]
        return " ".join(found[0]) + " " if found[1] is None else f"{{{found[1]}}}"

    edit = holder.layer.edit(text[:start] + _REFERENCE.sub(harmless, text[start:end]) + text[end:])
    says = tr("Make the double braces single, so that the model gets the text as it stands.")
    correction = _correction(profile, row, says, edit) if edit.after != edit.before else None
    return SetupProblem(Problem(PROMPT_VARIABLE.id, detail, path=holder.layer.path), correction)


def _correction(profile: Profile, row: ProfileRow, text: str, edit: FileEdit) -> Correction | None:
    """A package's own file is not ours to edit, so its corrected config goes into the user's patch."""
    if edit.path in profile.own_patches:
        return Correction(text, edit)
    corrected = profile.after(edit).row(row.id)
    try:
        return Correction(text, profile.with_override(row.id, "config", corrected.config)) if corrected else None
    except (TriageError, OSError):
        return None  # That patch has to be put right first.


def of_failed_prompt(profile: Profile, error: str, sources: Sources) -> SetupProblem | None:
    """Where the text lies that a turn failed on."""
    quoted = re.search(r'"(\{\{[^"…]*)', error)
    if quoted is None:
        return None
    for row in (row for row in profile.rows.values() if not row.disabled):
        holder = row.source_of("config")
        for scalar in _scalars(child(holder.node, "config")) if holder else ():
            if holder and quoted[1] in scalar.value:
                first = _REFERENCE.search(scalar.value, scalar.value.index(quoted[1]))
                return _with_reference(profile, row, holder, scalar, [first[0] if first else quoted[1]])
    parts = sources.mentioning(quoted[1])
    if len(parts) != 1:
        return None
    detail = tr("The instructions of {part} hold {text}, which is no variable.", part=parts[0].label, text=quoted[1])
    return SetupProblem(Problem(PROMPT_VARIABLE.id, detail, path=parts[0].path), switched_off(profile, parts[0]))


def _scalars(node: Node | None) -> Iterator[Node]:
    if isinstance(node, ScalarNode):
        yield node
    for inner in (*items_of(node), *(value for _, value in pairs_of(node))):
        yield from _scalars(inner)
