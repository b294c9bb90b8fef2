"""What `run.json` says of each task: its evidence, the work done, and whether to trust it."""

from collections import Counter
from collections.abc import Iterator

from gramc.runtime.inference.methods.workspace import Json
from gramc.runtime.results.run_header import Header
from gramc.runtime.results.task_outcome import Outcome, ranked_hypotheses, score_of

TOTALS = ("proposals", "evaluations", "cpu_seconds")

WARNINGS = {
    "collapsed": "the particles collapsed: nearly all the weight fell on one or two, so the log "
    "evidence is rough and rival hypotheses may be missing; use more particles or steps",
    "recovered": "a trial ruled out every particle and a search had to replace them, so the log "
    "evidence is unreliable; use more particles or steps, or give the model some noise",
    "disagree": "independent repeats disagree, so none has converged; use more particles or steps",
    "uncovered": "the enumeration stopped with over a hundredth of the prior mass unseen, so "
    "better hypotheses may be missing and the log evidence too low; use more steps, or smc",
    "failing": "a production nearly always fails, so the grammar is not the one that was written",
    "hurried": "the seconds were too few to stop at and predict from every trial, so some rows are "
    "predicted from an earlier stop, or not at all; raise `--seconds`",
    "limits": "over a tenth of the proposals met a limit, so the limits shape the posterior; "
    "raise them in `limits { ... }` if that is not meant",
}

_COLLAPSED_BELOW = 2.0
_ENOUGH_TO_COLLAPSE = 5
_LOG_DISAGREEMENT = 3.0
_MASS_DISAGREEMENT = 0.3
_LIMITED_SHARE = 0.1
_ENOUGH_COVERED = 0.99


def summarise(outcome: Outcome, header: Header) -> Json:
    records = outcome.records.values()
    proposed, accepted = outcome.counter("proposed"), outcome.counter("accepted")
    visits = [
        (int(trials), found)
        for record in records
        for stop in record["stops"]
        for trials, found in stop["diagnostics"].items()
    ]
    sizes = [(found["effective_size"], t) for t, found in visits if "effective_size" in found]
    swap_rates = [found["swap_rate"] for _, found in visits if found.get("swap_rate") is not None]
    diagnostics: Json = {
        "moves": {
            move: {"proposed": n, "accepted": accepted[move]} for move, n in proposed.items()
        },
        "limits_hit": dict(outcome.counter("limits_hit")),
        "recovered_at": sorted({trials for trials, found in visits if found.get("recovered")}),
    }
    if failing := [text for record in records for text in record.get("failing", ())]:
        diagnostics["failing_productions"] = failing
    if header.settings.seconds is not None:
        diagnostics["stops_skipped"] = max((r.get("stops_skipped", 0) for r in records), default=0)
        diagnostics["trials_unpredicted"] = max(
            (sum(stop.get("unpredicted", 0) for stop in r["stops"]) for r in records), default=0
        )
    if sizes:
        diagnostics["smallest_effective_size"], diagnostics["smallest_at"] = min(sizes)
    if swap_rates:
        diagnostics["swap_rate"] = sum(swap_rates) / len(swap_rates)
    listings = [found for _, found in visits if "enumerated" in found]
    if listings:
        diagnostics["enumerated"] = min(found["enumerated"] for found in listings)
        diagnostics["prior_mass"] = min(found["prior_mass"] for found in listings)
    summary = {
        "trials": outcome.last_stops()[0]["trials"] if records else None,
        "log_evidence": outcome.log_evidence(),
        "proposals": proposed.total(),
        "evaluations": sum(record["counters"]["evaluations"] for record in records)
        + sum(found["enumerated"] for found in listings),
        "cpu_seconds": sum(record["cpu_seconds"] for record in records),
        "diagnostics": diagnostics,
        "warnings": {name: WARNINGS[name] for name in _warnings(outcome, header, diagnostics)},
        "errors": list(outcome.errors),
    }
    if header.settings.repeat > 1:
        summary["log_evidence_by_repeat"] = [stop["log_evidence"] for stop in outcome.last_stops()]
    if header.settings.seconds is not None:
        summary["steps"] = {
            str(repeat): {
                t: steps for stop in record["stops"] for t, steps in stop["steps"].items()
            }
            for repeat, record in outcome.records.items()
        }
        summary["efforts"] = {
            str(repeat): {str(s["trials"]): s["effort"] for s in record["stops"] if "effort" in s}
            | {key: cut for s in record["stops"] for key, cut in s.get("cuts", {}).items()}
            for repeat, record in outcome.records.items()
        }
    return summary


def _warnings(outcome: Outcome, header: Header, diagnostics: Json) -> Iterator[str]:
    if diagnostics["recovered_at"]:
        yield "recovered"
    elif (
        header.settings.particles >= _ENOUGH_TO_COLLAPSE
        and diagnostics.get("smallest_effective_size", _COLLAPSED_BELOW) < _COLLAPSED_BELOW
    ):
        yield "collapsed"
    if len(outcome.records) > 1 and _disagree(outcome.last_stops(), header.has_reals):
        yield "disagree"
    if diagnostics.get("prior_mass", 1) < _ENOUGH_COVERED:
        yield "uncovered"
    if "failing_productions" in diagnostics:
        yield "failing"
    if diagnostics.get("stops_skipped") or diagnostics.get("trials_unpredicted"):
        yield "hurried"
    hits = Counter(diagnostics["limits_hit"]).total()
    tried = outcome.counter("proposed").total() + diagnostics.get("enumerated", 0) * len(
        outcome.records
    ) * len(list(outcome.stops()))
    if hits > _LIMITED_SHARE * tried:
        yield "limits"


def _disagree(repeats: tuple[Json, ...], has_reals: bool) -> bool:
    evidences = [stop["log_evidence"] for stop in repeats if stop["log_evidence"] is not None]
    bests = [max(map(score_of, stop["hypotheses"])) for stop in repeats]
    if any(logs and max(logs) - min(logs) > _LOG_DISAGREEMENT for logs in (evidences, bests)):
        return True
    if has_reals:
        return False  # a few particles spread over many shapes share few of them by chance
    mean = {entry["shape"]: entry["posterior"] for entry in ranked_hypotheses(repeats, False)}
    for stop in repeats:
        own = {entry["shape"]: entry["posterior"] for entry in stop["hypotheses"]}
        if sum(abs(own.get(shape, 0) - p) for shape, p in mean.items()) / 2 > _MASS_DISAGREEMENT:
            return True
    return False
