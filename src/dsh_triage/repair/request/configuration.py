"""Points a session at a preset or a model that its home has, as choosing one in the web UI would."""

from collections.abc import Sequence

from dsh_triage.catalogue.surroundings import PRESET_GONE, PROVIDER_GONE
from dsh_triage.language import tr
from dsh_triage.problem import Problem
from dsh_triage.repair.amendment import Amender, Amendment
from dsh_triage.repair.log.draft import Repair
from dsh_triage.store.profiles import DEFAULT_PRESET, Configuration

SELECT_PRESET = Repair("select-preset", tr("The session goes on with DSH's standard preset."), (PRESET_GONE.id,))
SELECT_MODEL = Repair("select-model", tr("The session goes on with a model that this home has."), (PROVIDER_GONE.id,))


def _select_preset(amendment: Amendment, blockers: Sequence[Problem]) -> None:
    amendment.append(SELECT_PRESET, "agent-preset/selected", {"agentPreset": DEFAULT_PRESET})
    amendment.remark(
        SELECT_PRESET, tr("Since {reason}. The agent's tools and instructions may differ.", reason=blockers[0].detail)
    )


def _select_model(amendment: Amendment, blockers: Sequence[Problem]) -> None:
    if not amendment.can_append("model/selection"):
        return
    route = amendment.analysis.needs.route
    chosen = Configuration(amendment.home).model_instead_of(route.provider if route else "")
    amendment.append(SELECT_MODEL, "model/selection", chosen)
    sent_to = f"{chosen['provider']}/{chosen['model']}"
    amendment.remark(
        SELECT_MODEL,
        tr("Since {reason}, your next prompt sends the history to {model}.", reason=blockers[0].detail, model=sent_to),
    )


AMENDERS: dict[str, Amender] = {PRESET_GONE.id: _select_preset, PROVIDER_GONE.id: _select_model}
