"""Adds score bands and forecast levels where they apply. Other reports never import their code."""

from collections.abc import Sequence

from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.result import Estimates
from reporter.record.evaluation import Evaluation
from reporter.record.gates import GateTerms


def add_breakdowns(
    evaluation: Evaluation,
    evaluator: Evaluator,
    wholes: Sequence[Estimates],
    subject: int | None,
    gates: Sequence[GateTerms],
) -> None:
    reading = evaluator.reading
    wants_bands = evaluator.options.bands or reading.grades
    if subject is not None and (wants_bands or any(gate.kind == "bands" for gate in gates)):
        from reporter.metrics.analyses.bands import measure_bands

        evaluation.bands = measure_bands(evaluator, subject)
        if evaluator.options.bands and reading.grades:
            evaluation.omitted.append("bands-graded")
    elif wants_bands:
        evaluation.omitted.append("bands-compared")

    if reading.task == "forecast" and len(reading.columns.get("series", ())) > 1 and (reading.series or 0) > 1:
        from reporter.metrics.analyses.levels import measure_levels

        levels = measure_levels(evaluator, wholes)
        if isinstance(levels, str):
            evaluation.omitted.append(levels)
            return
        evaluation.levels = {} if subject is None else levels[subject]
        for model, own in zip(evaluation.models.values(), levels, strict=False):
            model.levels = own
