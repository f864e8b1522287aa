"""Every repair of a log. Run as a module, it prints the table for docs/reference/repairs.md."""

from importlib import import_module
from pkgutil import iter_modules

from dsh_triage.repair import log as repairs_package
from dsh_triage.repair.log.draft import Repair


def all_repairs() -> list[Repair]:
    """By name. Each is declared beside the code that carries it out."""
    modules = [
        import_module(f"{repairs_package.__name__}.{each.name}") for each in iter_modules(repairs_package.__path__)
    ]
    found = {value for module in modules for value in vars(module).values() if isinstance(value, Repair)}
    return sorted(found, key=lambda repair: repair.name)


def repairs_markdown() -> str:
    lines = ["| Repair | What it does | Rules that it fixes |", "|---|---|---|"]
    for repair in all_repairs():
        rules = ", ".join(f"`{rule}`" for rule in repair.fixes)
        lines.append(f"| `{repair.name}` | {repair.summary} | {rules} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(repairs_markdown())
