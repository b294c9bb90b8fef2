"""One task's inference, kept alive: it can take in more trials, more steps and other params."""

import dataclasses
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from gramc.compiler.contract.types import Value
from gramc.runtime.execution.budget import Budget, StepBudget
from gramc.runtime.execution.phases import Phases, State
from gramc.runtime.execution.task_threads import Control, TaskThreads
from gramc.runtime.inference.methods import method_named
from gramc.runtime.inference.methods.workspace import Estimate, Workspace
from gramc.runtime.inference.posterior import Pool, Posterior
from gramc.runtime.inference.scouts import Scouts
from gramc.runtime.inference.stops import informs, with_doublings
from gramc.runtime.inference.streams import Streams
from gramc.runtime.interface import Hypothesis, Model
from gramc.runtime.settings import Settings
from gramc.runtime.task import Row, Task


class Belief(NamedTuple):
    """What one visit found."""

    posterior: Posterior
    estimate: Estimate
    cut: list[int]  # see `Scouts.search`


class Learner:
    """A method with its scouts and its pool. It reads no file, and reports nothing.

    `given` has the hypotheses for the method that rescores. Without a `budget`, each visit has the
    steps of the settings. `offer` is called wherever the phases of a visit may be saved.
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
        self._model, self._given, self._offer = model, given, offer
        self._control = control or Control()
        self._budget = budget or StepBudget(settings.steps, taper=settings.taper)
        self._streams, self._renewals = Streams((settings.seed, task.name, repeat)), 0
        self._start_on(task, settings)

    def _start_on(self, task: Task, settings: Settings) -> None:
        """Go back to before the first visit. What the model refuses changes nothing."""
        threads = TaskThreads(self._model, task, settings, self._control)
        with threads.uncounted():
            phases = Phases(self._budget, threads, self._offer)
            streams = (
                self._streams.within("again", self._renewals) if self._renewals else self._streams
            )
            workspace = Workspace(
                self._model, task, settings, streams, threads, self._budget, phases, self._given
            )
            self._method = method_named(settings.method)(workspace)
            self.workspace, self.pool = workspace, Pool(workspace)
            self._scouts = Scouts(workspace, self.pool)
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
        self.pool.members = list(dict.fromkeys([*self.pool.members, *recalled]))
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
        usual = workspace.phases
        workspace.budget, workspace.phases = budget, Phases(budget, workspace.threads, None)
        try:
            return self.visit(self.trials or 0, must_use_steps=True)
        finally:
            workspace.budget, workspace.phases = self._budget, usual

    def set_params(self, params: Mapping[str, Value]) -> Belief:
        """Change some params, such as production weights, and learn under the new values.

        The method starts again from the prior, helped by the old pool. Reweighting the particles
        would miss whatever the old values ruled out, and the change in the prior's normaliser.
        """
        before, members = self.workspace, self.pool.members
        settings = dataclasses.replace(before.settings, params={**before.settings.params, **params})
        self._start_on(before.task, settings)
        before.threads.close()
        self._renew_streams()
        return self.learn(members)

    def visit(
        self,
        trials: int,
        *,
        must_use_steps: bool = False,
        saved: Sequence[State] = (),
        cut: list[int] | None = None,
    ) -> Belief:
        """Go on to `trials`, which is 0 at first. `saved` has this visit's phases, to resume it."""
        workspace, before = self.workspace, self.trials or 0
        starts, is_again = workspace.task.trial_starts, trials == self.trials
        if is_again:
            self._renew_streams()
        workspace.must_use_time = must_use_steps
        workspace.phases.begin(trials, range(starts[before], starts[trials]), saved)
        if self._is_worth_scouting(range(0 if is_again else before, trials)):
            cut = self._scouts.search(trials, cut)
        else:
            workspace.threads.guide(())  # the guide never outlasts a visit
        estimate = self._method.learn(trials)
        self.trials = trials
        return Belief(self.pool.update(estimate, trials), estimate, cut or [])

    def save(self) -> State:
        """All that the next visit depends on."""
        method, scouts = self._method.save(), self._scouts.save()
        return {"method": method, "scouts": scouts, "pool": self.pool.members}

    def restore(self, state: State, trials: int) -> None:
        self._scouts.restore(state["scouts"])
        self._method.restore(state["method"])
        self.pool.members, self.trials = state["pool"], trials

    def _renew_streams(self) -> None:
        """A stream is named by its amount of data, and no visit may use one a second time."""
        self._renewals += 1
        self.workspace.streams = self._streams.within("again", self._renewals)

    def _is_worth_scouting(self, news: range) -> bool:
        task, settings, description = (
            self.workspace.task,
            self.workspace.settings,
            self._model.description,
        )
        if not self._method.scouted or not settings.scouting or settings.moves:
            return False
        is_first = description.observes_task and not news.stop
        return is_first or informs(task, description.schema, news)
