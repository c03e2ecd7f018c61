"""Models that give every row the same answer."""

from collections.abc import Iterable

from reporter.metrics.estimation.evaluator import Evaluator
from reporter.record.diagnostics import ConstantModel


def find_constant_models(evaluator: Evaluator, among: Iterable[int]) -> list[ConstantModel]:
    first_pass, found = evaluator.first_pass, []
    for model in among if first_pass.same_actual.value is None else ():
        outputs, value = evaluator.dataset.models[model], first_pass.same_output[model].value
        if value is None:
            continue
        if evaluator.context.classifies:
            found.append(ConstantModel(model=outputs.name, output="score" if outputs.scores else "class"))
        else:
            found.append(ConstantModel(model=outputs.name, output="number", value=value))
    return found
