"""How the inference went, over tasks."""

from collections import Counter, defaultdict

from matplotlib.ticker import PercentFormatter

from gramc.reports import canvas
from gramc.reports.canvas import MODEL, Plot
from gramc.reports.learning import Curve
from gramc.runtime.results.task_outcome import Outcome

_TITLES = {
    "effective_size": "Effective number of particles",
    "swap_rate": "Rate of swaps between chains",
    "prior_mass": "Prior mass enumerated",
}


class Diagnostics:
    def __init__(self) -> None:
        self._proposed, self._accepted = Counter[str](), Counter[str]()
        self._curves: dict[str, Curve] = defaultdict(Curve)

    def add(self, outcome: Outcome) -> None:
        self._proposed += outcome.counters.proposed
        self._accepted += outcome.counters.accepted
        for record in outcome.records.values():
            for trials, visit in record.visits.items():
                for name in _TITLES:
                    if visit.diagnostics.get(name) is not None:
                        self._curves[name].add(trials, visit.diagnostics[name])

    def plot(self) -> Plot | None:
        count = len(self._curves) + bool(self._proposed)
        if not count:
            return None
        figure, charts = canvas.charts(count, height=max(2.6, 0.2 * len(self._proposed) + 0.7))
        free = iter(charts)
        for (name, curve), axes in zip(self._curves.items(), free, strict=False):
            curve.draw(axes, MODEL)
            axes.set(title=_TITLES[name], ylim=(0, 1.05 * max(curve.summary()[3]) or 1))
        for axes in free:
            rates = sorted((self._accepted[move] / n, move) for move, n in self._proposed.items())
            bars = axes.barh([move for _, move in rates], [rate for rate, _ in rates], color=MODEL)
            axes.bar_label(bars, fmt="{:.1%}", padding=3, size=8)
            axes.set(title="Proposals accepted, by move", xlim=(0, 1.15 * rates[-1][0] or 1))
            axes.xaxis.set_major_formatter(PercentFormatter(1))
        return Plot(figure, "A line is a median over tasks and repeats, with the middle half.")
