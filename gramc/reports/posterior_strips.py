"""The posterior of one task, trial by trial."""

import re
import textwrap
from collections import defaultdict

import numpy as np

from gramc.reports import canvas
from gramc.reports.canvas import CODE, LETTER, MODEL, PAPER, Plot, plain
from gramc.runtime.results.job_record import ALL_DIGITS
from gramc.runtime.results.task_outcome import Outcome

NEGLIGIBLE = 0.01  # a posterior that is not worth drawing

_MOST_HYPOTHESES = 10
_MOST_STOPS = 40
_PITCH = 0.27  # inches from one hypothesis to the next
_REAL = r"-?\d+(?:\.\d+(?:e[+-]\d+)?|e[+-]\d+)"
_PARTS = re.compile(
    rf'"(?:[^"\\]|\\.)*"|(?P<named>; \w+ = {_REAL}(?=;|$))|(?<!\w)(?P<real>{_REAL})'
)


def brief(hypothesis: str, digits: int) -> str:
    """Without the unknowns that are just a real number, and with other reals rounded."""

    def shortened(found: re.Match[str]) -> str:
        if found["real"]:
            return repr(float(f"{float(found[0]):.{digits}g}"))
        return "" if found["named"] else found[0]

    text = _PARTS.sub(shortened, hypothesis)
    return text if ";" in text else re.sub(r"^\w+ = ", "", text)


def trial_by_trial(outcome: Outcome) -> Plot | None:
    stops = canvas.evenly([stop for stop in outcome.listings().items() if stop[1]], _MOST_STOPS)
    masses: dict[int, list[float]] = defaultdict(lambda: [0.0] * len(stops))
    texts, leaders = {}, []
    for place, (_, ranked) in enumerate(stops):
        leaders = [entry.shape for entry in ranked[:3]]
        for entry in ranked:
            masses[entry.shape][place] = entry.posterior
            texts[entry.shape] = entry.text, entry.digits or ALL_DIGITS
    if len(stops) < 2 or len(masses) < 2:
        return None
    peaks = sorted(masses, key=lambda shape: -max(masses[shape]))
    likely = (shape for shape in [*leaders, *peaks] if max(masses[shape]) >= NEGLIGIBLE)
    shapes = list(dict.fromkeys([leaders[0], *likely]))[:_MOST_HYPOTHESES]
    shapes.sort(
        key=lambda shape: np.average(range(len(stops)), weights=np.add(masses[shape], 1e-9))
    )
    rest = np.maximum(1 - np.sum([masses[shape] for shape in shapes], axis=0), 0)
    lines = [*((brief(*texts[shape]), masses[shape]) for shape in shapes), ("all others", rest)]

    figure, axes = canvas.sheet(_PITCH * len(lines) + 0.5)
    longest = max(len(text) for text, _ in lines)
    span = min(max(canvas.WIDTH - 0.8 - LETTER * longest, 2.6), 6)  # inches across the stops
    edges = np.linspace(0.1, 0.1 + span, len(stops) + 1)
    room = int((canvas.WIDTH - span - 0.7) / LETTER)
    for line, (text, shares) in enumerate(lines):
        floor, tall = -_PITCH * (line + 1), 0.85 * _PITCH
        colour = MODEL if line < len(shapes) else canvas.FAINT
        axes.fill_between(edges[[0, -1]], floor, floor + tall, color=PAPER, linewidth=0)
        tops = floor + tall * np.append(shares, 0)
        axes.fill_between(edges, floor, tops, step="post", color=colour, linewidth=0)
        y = floor + tall / 2
        axes.text(span + 0.2, y, f"{shares[-1]:.2f}", va="center", color=canvas.MUTED, **CODE)
        font, label = dict(CODE), plain(text, 3 * room)
        if len(label) > room:
            label = textwrap.fill(label, room * 5 // 4, max_lines=2, placeholder=" …")
            font["size"] *= 4 / 5
        axes.text(span + 0.65, y, label, va="center", **font)
    base = -_PITCH * len(lines)
    for place in range(len(stops) - 1, -1, -1 - (len(stops) - 1) // 8):
        middle = edges[place : place + 2].mean()
        axes.text(middle, base - 0.17, f"{stops[place][0]}", ha="center", size=8)
    axes.text(0.1 + span / 2, base - 0.38, "trials seen", ha="center")
    caption = "The posterior of the leading hypotheses, from 0 to 1, and its value at the end."
    caption += " Those that differ only in real numbers count as one." * outcome.header.has_reals
    return Plot(figure, caption)
