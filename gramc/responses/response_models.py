"""Which response model a candidate gets: a file's, its grammar's, or one that suits the types."""

import math
import statistics
from collections.abc import Collection, Sequence
from pathlib import Path

from gramc.api.catalog import read_text
from gramc.compiler.contract.description import Interface
from gramc.compiler.contract.diagnostics import GramcError, Source
from gramc.compiler.contract.imports import Imports
from gramc.compiler.contract.types import BOOL, REAL, EnumType, Value
from gramc.responses.candidates import Candidate
from gramc.runtime.binding.response_scorer import NativeResponder, declares_responder
from gramc.runtime.response_interface import Responder
from gramc.runtime.task import Row

COUNTS = ("yes", "no")
GENERIC_NAMES = ("response", "answer")
_STANDARD = "the standard response model"

_COUNTS = """respond(yes: Int, no: Int) {{
  param lapse = 0.1 in 0..1
  param bias = 0.5 in 0..1
  let (p, n) = (lapsed_yes(predicted.{field}, lapse, bias), response.yes + response.no)
  observe response.yes ~ binomial(n, p)
  compare(p, response.yes / n, n)
}}"""

_YES_OR_NO = """respond({field}: Bool) {{
  param lapse = 0.1 in 0..1
  param bias = 0.5 in 0..1
  let p = lapsed_yes(predicted.{field}, lapse, bias)
  observe response.{field} ~ bernoulli(p)
  compare(p, int(response.{field}))
}}"""

_CHOICE = """respond({field}: String) {{
  param lapse = 0.1 in 0..1
  param options = 2
  let choice = lapsed_choice(predicted.{field}, lapse, options)
  observe response.{field} ~ choice
  let target = {target}
  compare(choice.mass(target), int(response.{field} == target))
}}"""

_AIM = """import relative_misses
respond({fields}) {{
  param motor_noise = 1 in 0..infinity()
  param lapse = 0.2 in 0..1
  param lapse_spread = 1 in 0..infinity()
{observations}
{comparison}
}}"""

_AXIS = "  observe response.{0} ~ lapsed_aim(predicted.{0}, motor_noise, lapse, {1}, lapse_spread)"

_MISS_AXIS = "(predicted.{0}, response.{0}, row.{0}, previous.{0})"
_MISSES = "  let misses = relative_misses([{0}])\n  compare(misses.0, misses.1)"


def declared_model(candidate: Candidate, file: Path | None) -> Responder | None:
    if file is not None:
        return _compiled(candidate, Source(str(file), read_text(file)), file.absolute().parent)
    if candidate.result is None:
        return None
    header = candidate.result.folder.header
    source = Source(header.name, header.text)
    if not declares_responder(source):
        return None
    return _compiled(candidate, source, Path(header.folder), candidate.result.grammar.imports)


def standard_model(candidate: Candidate, present: Collection[str], file: str) -> Responder:
    """`present` has those of the predicted fields and the usual names that the responses hold."""
    return _compiled(candidate, Source(_STANDARD, _text(candidate, present, file)), None)


def standard_params(
    model: Responder, answers: Sequence[Row], centres: Sequence[Sequence[float]]
) -> dict[str, Value]:
    """The standard models' values that depend on the data. `centres` are the real predictions."""
    kind = model.predicted[0].type
    if kind == REAL:
        misses = map(math.dist, answers, centres)  # type: ignore[arg-type]
        scale = statistics.median([miss for miss in misses if miss > 0] or [1.0])
        return {"motor_noise": scale / 4, "lapse_spread": 2 * scale}
    if kind == BOOL:
        return {}
    return {"options": max(len(kind.variants if isinstance(kind, EnumType) else set(answers)), 2)}


def _compiled(
    candidate: Candidate, source: Source, folder: Path | None, imports: Imports | None = None
) -> Responder:
    return NativeResponder(source, Interface(candidate.stimulus, candidate.fields), folder, imports)


def _text(candidate: Candidate, present: Collection[str], file: str) -> str:
    fields, stimulus = candidate.fields, {column.name for column in candidate.stimulus}
    answered = [field for field in fields if field.name in present]
    truths = [field for field in fields if field.type == BOOL]
    if len(truths) == 1 and all(name in present for name in COUNTS):
        return _COUNTS.format(field=truths[0].name)
    if any(name in present for name in GENERIC_NAMES) and 1 in (len(fields), len(truths)):
        answered = list(truths or fields)
    if answered and all(field.type == REAL for field in answered):
        return _aim([field.name for field in answered], stimulus)
    if len(answered) == 1:
        name = answered[0].name
        if answered[0].type == BOOL:
            return _YES_OR_NO.format(field=name)
        likeliest = f'try max_by(predicted.{name}, |line| line.1).0 else ""'
        return _CHOICE.format(field=name, target=f"row.{name}" if name in stimulus else likeliest)
    names = ", ".join(f"`{field.name}`" for field in fields)
    if answered or not fields:
        hint = "declare one with `respond`, and name its file with `--respond`"
        raise GramcError(f"no standard response model suits `{candidate.name}`", hint=hint)
    counts = ", or as counts in `yes` and `no`" * (len(truths) == 1)
    hint = f"pick the column with `--columns {fields[0].name}=HEADER`, or name them all in order"
    raise GramcError(f"{file} has no answers: they go in a column {names}{counts}", hint=hint)


def _aim(names: Sequence[str], stimulus: Collection[str]) -> str:
    comparison = f"  compare(expected(predicted.{names[0]}), response.{names[0]})"
    if len(names) > 1 and all(name in stimulus for name in names):
        comparison = _MISSES.format(", ".join(map(_MISS_AXIS.format, names)))
    axes = (_AXIS.format(n, f"previous.{n}" if n in stimulus else "0 / 0") for n in names)
    return _AIM.format(
        fields=", ".join(f"{name}: Real" for name in names),
        observations="\n".join(axes),
        comparison=comparison,
    )
