"""The prices of the boards. They follow the settings file, and list prices are looked up in a job when first shown."""

from dataclasses import replace
from functools import partial

from dsh_triage.analysis.list_prices import ProviderModel, pricing_of_models, unpriced_models
from dsh_triage.conversation.pricing import Pricing
from dsh_triage.errors import TriageError
from dsh_triage.query.spending import all_spent
from dsh_triage.settings import load_settings, settings_path
from dsh_triage.system.stamps import stamp_of
from dsh_triage.text import safe_line
from dsh_triage.tui.controllers.shell import Controller, Shell
from dsh_triage.tui.model.state import ExplorerState
from dsh_triage.tui.work.answering import answer


class CurrentPrices(Controller):
    def __init__(self, state: ExplorerState, shell: Shell) -> None:
        super().__init__(state, shell)
        self._pricing = Pricing(state.setup.settings.prices)
        self._path = settings_path()
        self._stamp = stamp_of(self._path)
        self._revision: int | None = None
        self._asked: set[ProviderModel] = set()

    def now(self) -> Pricing:
        state = self._state
        if (stamp := stamp_of(self._path)) != self._stamp and not state.setup.is_demo:
            self._stamp = stamp
            self._read_settings()
        if self._revision != state.store.revision:
            self._revision = state.store.revision
            models = unpriced_models(self._pricing.own, all_spent(state.store.analyses.values()))
            if not models <= self._asked:
                self._look_up(models)
        return self._pricing

    def _read_settings(self) -> None:
        try:
            self._pricing = Pricing(load_settings().prices)
        except TriageError as error:
            self._shell.say(safe_line(str(error)), "error")
            return
        self._shell.tasks.drop("prices")
        self._revision, self._asked = None, set()

    def _look_up(self, models: set[ProviderModel]) -> None:
        def told(pricing: Pricing) -> None:
            self._pricing = pricing

        def ended(error: str | None) -> None:
            if error:
                told(replace(self._pricing, is_pending=False))
                self._shell.say(safe_line(error), "error")

        self._asked, self._pricing = models, replace(self._pricing, is_pending=True)
        work = partial(pricing_of_models, self._pricing.own, models, self._state.setup.use_cache)
        self._shell.tasks.start("prices", partial(answer, work), told, ended)
