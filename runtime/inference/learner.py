"""One task's inference, kept alive: it can take in more trials, more steps and other params."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from gramc.compiler.contract.diagnostics import GramcError
from gramc.compiler.contract.types import Value
from gramc.runtime.execution.budget import Budget, StepBudget
from gramc.runtime.execution.phases import Phases, State
from gramc.runtime.execution.task_threads import Control, TaskThreads
from gramc.runtime.inference import verdict
from gramc.runtime.inference.effort import Savings
from gramc.runtime.inference.evidence import Evidence
from gramc.runtime.inference.importance_weights import log_sum_exp
from gramc.runtime.inference.known_part import KnownPart, known_part, listed_guide
from gramc.runtime.inference.methods import method_named
from gramc.runtime.inference.mode_fitting import Modes
from gramc.runtime.inference.posterior import Posterior, posterior_of
from gramc.runtime.inference.scouts import Scouts
from gramc.runtime.inference.stops import informs, with_doublings
from gramc.runtime.inference.streams import Streams
from gramc.runtime.inference.weighing import Estimate
from gramc.runtime.inference.workspace import Workspace
from gramc.runtime.interface import Hypothesis, Model
from gramc.runtime.populations import hypotheses_of, log_joints
from gramc.runtime.settings import Settings
from gramc.runtime.task import Row, Task

_MOST_KNOWN = 2_048
_FIRST_SEARCH, _FIRST_ROUND = 0.3, 0.5  # of the scouts' and the chains' usual steps
_MOST_SEARCH, _MOST_IDLE_SEARCH = 6, 1.3  # likewise; the second where the search gains nothing
_ROUND_GROWTH = 3
_MOST_PREDICTORS = 2_000
_PROPOSALS_FOR_PREDICTOR, _PROPOSALS_FOR_REAL_PREDICTOR = 150, 600


class Belief(NamedTuple):
    """What one visit found."""

    posterior: Posterior
    estimate: Estimate
    evidence: Evidence | None
    doubts: list[str] | None  # see `verdict.DOUBTS`; None for a method that claims no posterior
    cut: list[int]  # see `Scouts.search`


class Learner:
    """A method with its scouts and its pool. It reads no file, and reports nothing.

    `given` has the texts of a saved pool, which takes the scouts' place. Without a `budget`, each
    visit has the steps of the settings. `offer` is called wherever the phases of a visit may be saved.
    """

    def __init__(
        self,
        model: Model,
        task: Task,
        settings: Settings,
        *,
        repeat: int = 0,
        given: Sequence[str] = (),
        control: Control | None = None,
        budget: Budget | None = None,
        offer: Callable[[], None] | None = None,
    ) -> None:
        if settings.method == "pool" and not given:
            hint = "name a finished run with `--pool`"
            raise GramcError("there are no hypotheses to rescore", hint=hint)
        self._model, self._texts, self._offer = model, given, offer
        self._control = control or Control()
        self._budget = budget or StepBudget(settings.steps, taper=settings.taper)
        self._streams, self._renewals = Streams((settings.seed, task.name, repeat)), 0
        self._start_on(task, settings)

    def _start_on(self, task: Task, settings: Settings) -> None:
        """Go back to before the first visit. What the model refuses changes nothing."""
        model, method, keep = self._model, method_named(settings.method), settings.keep
        if method.guided and not model.description.has_reals:
            keep = max(keep, len(self._texts), model.affordable(_MOST_KNOWN))
        threads = TaskThreads(model, task, settings, self._control, keep=keep)
        with threads.uncounted():
            phases = Phases(model, self._budget, threads, self._offer)
            workspace = Workspace(
                model, task, settings, self._streams, threads, self._budget, phases
            )
            if self._renewals:
                workspace.streams = self._streams.within("again", self._renewals)
            self._given = list(dict.fromkeys(workspace.parse(self._texts)))
            self._given_population = workspace.population_of(self._given)
            self._method, self.workspace = method(workspace), workspace
            self._scouts, self._modes = Scouts(workspace), Modes(workspace)
        self._savings = Savings()
        self.pool: list[Hypothesis] = []  # the best met so far, as judged by the data so far
        self.trials: int | None = None  # taken in so far

    def close(self) -> None:
        """End its threads, and let go of `offer`, which may refer back to the learner."""
        self._offer = None
        self.workspace.phases.close()
        self.workspace.threads.close()

    def learn(self, recalled: Sequence[Hypothesis] = ()) -> Belief:
        """Take in all the trials. The `recalled` hypotheses join the pool for the last visit."""
        stops = sorted({self.trials or 0, self.workspace.task.trials})
        visits = with_doublings(stops) if self._method.gradual else stops
        for trials in visits[:-1]:
            if trials != self.trials:
                self.visit(trials)
        self.pool = list(dict.fromkeys([*self.pool, *recalled]))
        return self.visit(visits[-1])

    def add_trials(self, trials: Sequence[Sequence[Row]]) -> Belief:
        """Append trials, each a list of rows, and go on from the present chains."""
        before, state, seen = self.workspace, self.save(), self.trials
        starts = itertools.accumulate(map(len, trials), initial=len(before.task.rows))
        task = dataclasses.replace(
            before.task,
            rows=(*before.task.rows, *itertools.chain(*trials)),
            trial_starts=(*before.task.trial_starts[:-1], *starts),
        )
        self._start_on(task, before.settings)
        before.threads.close()
        if seen is not None:
            self.restore(state, seen)
        return self.learn()

    def step(self, steps: int) -> Belief:
        """Make that many more steps for each particle, on the trials that it has taken in."""
        if self.trials is None:
            self.learn()
        workspace, budget = self.workspace, StepBudget(steps, taper=False)
        usual, phases = workspace.phases, Phases(self._model, budget, workspace.threads, None)
        workspace.budget, workspace.phases = budget, phases
        try:
            return self.visit(self.trials or 0, must_use_steps=True)
        finally:
            workspace.budget, workspace.phases = self._budget, usual

    def set_params(self, params: Mapping[str, Value]) -> Belief:
        """Change some params, such as production weights, and learn under the new values.

        The method starts again from the prior, helped by the old pool. Reweighting the particles
        would miss whatever the old values ruled out.
        """
        before, pool = self.workspace, self.pool
        settings = dataclasses.replace(before.settings, params={**before.settings.params, **params})
        self._start_on(before.task, settings)
        before.threads.close()
        self._renew_streams()
        return self.learn(pool)

    def visit(
        self,
        trials: int,
        *,
        is_last: bool = False,
        must_use_steps: bool = False,
        saved: Sequence[State] = (),
        cut: list[int] | None = None,
    ) -> Belief:
        """Go on to `trials`, which is 0 at first. `saved` has this visit's phases, to resume it."""
        workspace, before = self.workspace, self.trials or 0
        starts, is_again = workspace.task.trial_starts, trials == self.trials
        if is_again:
            self._renew_streams()
        workspace.must_use_time, workspace.round, self._scouts.cut = must_use_steps, 0, []
        workspace.phases.begin(trials, range(starts[before], starts[trials]), saved)
        self._recall(trials)
        if self._method.guided and self._tells(range(0 if is_again else before, trials)):
            belief = self._guided_visit(trials, is_last, cut)
        else:
            workspace.threads.guide(None)  # the guide never outlasts a visit
            belief = self._belief(self._method.learn(trials, None), trials, is_last, 0)
        self.trials = trials
        return belief

    def save(self) -> State:
        """All that the next visit depends on."""
        return {
            "method": self._method.save(),
            "scouts": self._scouts.save(),
            "modes": self._modes.save(),
            "pool": self.pool,
            "savings": self._savings.save(),
        }

    def restore(self, state: State, trials: int) -> None:
        self._scouts.restore(state["scouts"])
        self._method.restore(state["method"])
        if "modes" in state:  # the first release had neither
            self._modes.restore(state["modes"])
            self._savings.restore(state["savings"])
        self.pool, self.trials = state["pool"], trials

    def _recall(self, trials: int) -> None:
        """Score the pool afresh, as all that has been visited."""
        threads = self.workspace.threads
        threads.forget()
        for population in (self.workspace.population_of(self.pool), self._given_population):
            threads.score(population, trials)
            threads.machine.remember(population)

    def _guided_visit(self, trials: int, is_last: bool, cut: list[int] | None) -> Belief:
        """Search, and then run the chains: once, or in a default run until they will do."""
        workspace, savings = self.workspace, self._savings
        settings, budget = workspace.settings, workspace.budget
        scouting = 0 if self._given else settings.scouting
        adapts = isinstance(budget, StepBudget) and budget.is_default
        if isinstance(budget, StepBudget) and adapts:
            savings.open(budget.usual, workspace.task.trial_starts[trials], is_last=is_last)
        if scouting:
            self._scouts.begin(trials)
            self._search(trials, scouting, cut, adapts=adapts, is_last=is_last)
        late_gain = self._scouts.late_gain() if scouting else 0.0

        amount = (1 - scouting) * (_FIRST_ROUND if adapts else 1)
        while True:
            known = self._known_part(trials, amount, is_last)
            budget.reopen(amount)
            estimate = self._method.learn(trials, known)
            self._modes.missed = estimate.missed
            savings.spend(2 * amount * adapts * bool(known and known.blind_made > 10000))
            savings.spend(amount * adapts * (1.3 if self._model.description.has_reals else 1))
            wanted = amount * verdict.shortfall(estimate, is_last=is_last)
            more = min(
                max(wanted, _ROUND_GROWTH * amount), savings.amount * (0.77 if is_last else 0.4)
            )
            if not adapts or wanted <= amount or more < 1.5 * amount:
                return self._belief(estimate, trials, is_last, late_gain)
            amount, workspace.round = more, workspace.round + 1

    def _search(
        self, trials: int, scouting: float, cut: list[int] | None, *, adapts: bool, is_last: bool
    ) -> None:
        """A default run doubles its search while that gains, or while the data are ill explained."""
        scouts, savings, budget = self._scouts, self._savings, self.workspace.budget
        if not adapts:
            return scouts.search(trials, scouting, cut)
        spent, amount = 0.0, _FIRST_SEARCH * scouting
        while amount >= 0.25 * max(spent, _FIRST_SEARCH * scouting):
            budget.reopen(amount)
            scouts.search(trials, 1)
            savings.spend(amount)
            spent += amount
            is_exact = is_last and not self._model.description.has_reals
            if scouts.late_gain() > (0.1 if is_exact else 0.3 if not self._model.description.has_reals else verdict.TELLING_GAIN):
                most = float(_MOST_SEARCH)
            else:
                most = _MOST_IDLE_SEARCH * (self._headroom(trials) > verdict.TELLING_HEADROOM)
            if is_exact:
                most = max(most, 0.6)
            amount = min(spent, most * scouting - spent, 0.6 * (savings.amount - 0.25))

    def _known_part(self, trials: int, amount: float, is_last: bool) -> KnownPart | None:
        workspace = self.workspace
        workspace.budget.reopen(amount)
        if self._model.description.has_reals:
            guide = self._modes.guide(trials, [*self._scouts.finds, *self._given])
        else:
            guide = listed_guide(workspace)
        return known_part(workspace, guide, trials, is_alone=not self._method.gradual, is_last=is_last)

    def _belief(self, estimate: Estimate, trials: int, is_last: bool, late_gain: float) -> Belief:
        workspace, has_reals = self.workspace, self._model.description.has_reals
        threads, settings = workspace.threads, workspace.settings
        threads.machine.remember(estimate.sample)
        pool = threads.best(settings.keep)
        self.pool = hypotheses_of(pool)

        proposals = (
            workspace.phases.spent()[-1] * settings.particles if workspace.phases.spent() else 0
        )
        each = _PROPOSALS_FOR_REAL_PREDICTOR if has_reals else _PROPOSALS_FOR_PREDICTOR
        predictors = max(settings.particles, min(proposals // each, _MOST_PREDICTORS))
        uniform = workspace.streams.within(trials, "predictors").generator().random()
        if not self._method.guided:
            predictors = len(estimate.sample)
        posterior = posterior_of(workspace, estimate, pool, predictors, uniform)

        evidence = None
        if mass := estimate.mass:
            if not has_reals:
                mass = mass.at_least(log_sum_exp(log_joints(threads.best(threads.keep))))
            evidence = mass.over(estimate.normaliser or workspace.normaliser.at(trials))
        if not trials and not self._model.description.observes_task and settings.method != "search":
            evidence = Evidence(0.0, 0.0)
        estimate.diagnostics["sig"] = [
            late_gain,
            self._headroom(trials),
            estimate.blur,
            proposals,
            evidence and evidence.error,
        ]
        doubts = None
        if settings.method != "search":
            doubts = verdict.doubts(estimate, evidence, late_gain, is_last=is_last)
        return Belief(posterior, estimate, evidence, doubts, self._scouts.cut)

    def _headroom(self, trials: int) -> float:
        """How much better than the best hypothesis another could explain the data."""
        threads = self.workspace.threads
        if not len(best := threads.best(1)):
            return math.inf
        return threads.machine.log_likelihood_bound(best[0], trials) - float(best.log_likelihood[0])

    def _renew_streams(self) -> None:
        """A stream is named by its amount of data, and no visit may use one a second time."""
        self._renewals += 1
        self.workspace.streams = self._streams.within("again", self._renewals)

    def _tells(self, news: range) -> bool:
        """Whether those trials give anything to learn from."""
        description = self._model.description
        is_first = description.observes_task and not news.stop
        return is_first or informs(self.workspace.task, description.schema, news)
