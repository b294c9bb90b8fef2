"""The neural baseline of Mills, Tenenbaum & Cheyette (2023): an LSTM taught by `lot`'s prior.

It trains on simulated sequences, then predicts each point of SEQUENCES from those before it.
"""

import argparse
import csv
import math
import time
from collections import defaultdict
from pathlib import Path

import torch
from torch import nn

import gramc

POINTS = 21
COMPONENTS = 8
WIDTH = 128
BATCH = 128
LONGEST_STEP = 30  # in first steps: a sequence that runs away faster would fit on no screen


class Network(nn.Module):
    """From the steps so far to a mixture of normals over the next, at every point at once."""

    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(4, WIDTH, num_layers=2, batch_first=True)
        self.head = nn.Linear(WIDTH, 5 * COMPONENTS)

    def forward(self, steps):
        hidden, _ = self.lstm(torch.cat([steps, steps.cumsum(1)], -1).asinh())
        out = self.head(hidden).unflatten(-1, (COMPONENTS, 5))
        centres = out[..., 1:3].clamp(-6, 6).sinh()
        return out[..., 0].log_softmax(-1), centres, out[..., 3:].clamp(-6, 4).exp()


def sequences_of(rows):
    points = defaultdict(list)
    for row in rows:
        points[row["sequence"]].append((float(row["x"]), float(row["y"])))
    return points


def simulate(count, seed):
    """Sequences, each with the hypothesis that drew it."""
    drawn = gramc.simulate("lot", n=count, rows=POINTS, seed=seed)
    hypotheses = (row["hypothesis"] for row in drawn[::POINTS])
    return {
        tuple(points): hypothesis
        for points, hypothesis in zip(sequences_of(drawn).values(), hypotheses, strict=True)
        if max(map(math.dist, points, points[1:])) <= LONGEST_STEP * math.dist(*points[:2])
    }


def train(network, sequences, seconds):
    """Maximum likelihood, with a learning rate that falls to 0 as the CPU time runs out."""
    steps = torch.tensor(sequences).diff(dim=1)
    steps /= steps[:, :1].norm(dim=-1, keepdim=True)  # the unit is the first step, as in `lot`
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    started, updates = time.process_time(), 0
    while (spent := (time.process_time() - started) / seconds) < 1:
        optimiser.param_groups[0]["lr"] = 5e-3 * (1 - spent)
        batch = steps[torch.randint(len(steps), (BATCH,))]
        log_weights, centres, scales = network(batch[:, :-1])
        log_densities = torch.distributions.Normal(centres, scales).log_prob(batch[:, 1:, None])
        optimiser.zero_grad()
        (-(log_weights + log_densities.sum(-1)).logsumexp(-1).mean()).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        updates += 1
    return updates


@torch.no_grad()
def predict(network, points):
    """Lines of row, weight, x, x_sd, y, y_sd. Until the first move, it predicts no movement."""
    moves = [row for row in range(1, len(points)) if points[row] != points[0]]
    first = moves[0] if moves else len(points) - 1
    lines = [(row, 1.0, points[0][0], 0.0, points[0][1], 0.0) for row in range(1, first + 1)]
    if first + 1 < len(points):
        unit = math.dist(points[first], points[0])
        path = torch.tensor(points[first - 1 : -1], dtype=torch.float64)
        log_weights, centres, scales = network((path.diff(dim=0) / unit).float()[None])
        centres, scales = path[1:, None] + unit * centres[0], unit * scales[0]
        mixtures = zip(
            log_weights[0].double().softmax(-1).tolist(),
            centres.tolist(),
            scales.tolist(),
            strict=True,
        )
        for row, mixture in enumerate(mixtures, first + 1):
            for weight, (x, y), (x_sd, y_sd) in zip(*mixture, strict=True):
                lines.append((row, weight, x, x_sd, y, y_sd))
    return lines


def straight_on(points):
    """The yardstick: the last step, again."""
    pairs = zip(range(2, len(points)), points, points[1:], strict=False)
    return [(row, 1.0, 2 * b[0] - a[0], 0.0, 2 * b[1] - a[1], 0.0) for row, a, b in pairs]


def true_program(grammar, points, hypothesis):
    """The floor: what the noise leaves of a simulated sequence that is fully understood."""
    rows = [{"x": x, "y": y} for x, y in points]
    score = gramc.score(grammar, rows, hypothesis=hypothesis, params={"rescale": False})
    return [tuple(line.values())[1:] for line in score.predictions]


def describe_errors(sequences, predictor):
    """The expected miss over the true step's length, from row 2 on."""
    errors = defaultdict(float)
    for number, points in enumerate(sequences):
        for row, weight, x, _, y, _ in predictor(points):
            if row >= 2 and (step := math.dist(points[row], points[row - 1])):
                errors[number, row] += weight * math.dist((x, y), points[row]) / step
    values = torch.tensor(list(errors.values()))
    return f"mean {values.mean():.3f}, median {values.median():.3f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sequences", type=Path, help="a CSV file of sequence, x and y")
    parser.add_argument("--out", type=Path, default=Path("lstm"), help="gets predictions.csv")
    parser.add_argument("--minutes", type=float, default=4, help="CPU minutes of training")
    parser.add_argument("--simulated", type=int, default=30_000, help="sequences to train on")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    try:
        with options.sequences.open(encoding="utf-8-sig", newline="") as file:
            real = sequences_of(csv.DictReader(file))
        options.out.mkdir(parents=True, exist_ok=True)
    except (OSError, KeyError, TypeError, ValueError) as error:
        parser.error(f"cannot read sequence, x and y from {options.sequences}: {error!r}")
    if (options.out / "run.json").exists():
        parser.error(f"{options.out} holds a run of gramc: choose another folder")

    torch.set_num_threads(1)
    torch.manual_seed(options.seed)
    network, taught = Network(), list(simulate(options.simulated, options.seed))
    updates = train(network, taught, 60 * options.minutes)
    print(f"{updates:,} updates on {len(taught):,} sequences")

    lines = [(name, *line) for name, points in real.items() for line in predict(network, points)]
    table = gramc.Table.of("", "task,row,weight,x,x_sd,y,y_sd", lines)
    table.to_csv(options.out / "predictions.csv")

    fresh, lot = simulate(options.simulated // 30 + 1, options.seed + 1), gramc.compile("lot")
    for title, sequences in (("given", real.values()), ("fresh simulated", fresh)):
        print(f"Relative error on {len(sequences):,} {title} sequences")
        print("  LSTM:        ", describe_errors(sequences, lambda p: predict(network, p)))
        print("  straight on: ", describe_errors(sequences, straight_on))
    print("  true program:", describe_errors(fresh, lambda p: true_program(lot, p, fresh[p])))


if __name__ == "__main__":
    main()
