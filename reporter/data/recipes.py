"""How each model's typed columns become a Prediction."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from reporter.data import names
from reporter.data.cells import listed, typed
from reporter.data.labels import Classes, conventional_pair, natural
from reporter.data.parsing import Parser
from reporter.data.probabilities import is_plain_probability
from reporter.data.roles import Output
from reporter.data.table import ACTUAL
from reporter.errors import InputError
from reporter.options import Options
from reporter.rows import Array, Floats, Model, Prediction


@dataclass(frozen=True)
class Labelling:
    """The classes that are reported, in order."""

    binary: bool
    # Codes in Classes.
    codes: list[int]
    names: list[str]
    positive: str | None
    # A code to its index here.
    index: Array


@dataclass(frozen=True)
class Recipe:
    model: Model
    predicted: str | None = None
    score: str | None = None
    # The score is that of the other class, or of whichever class was predicted.
    inverted: bool = False
    confidence: bool = False
    # One for each class; None for a class that the model does not know.
    proba: tuple[str | None, ...] = ()
    threshold: float | None = None
    quantiles: dict[float, str] = field(default_factory=dict)

    def __call__(self, chunk: pl.DataFrame, labelling: Labelling | None) -> Prediction:
        predicted = chunk[self.predicted].to_numpy() if self.predicted else None
        if labelling is None:
            return Prediction(
                predicted, quantiles={level: chunk[name].to_numpy() for level, name in self.quantiles.items()}
            )
        predicted = None if predicted is None else labelling.index.take(predicted)
        if self.proba:
            proba = np.stack([chunk[name].to_numpy() if name else np.zeros(chunk.height) for name in self.proba])
            return Prediction(proba.argmax(axis=0) if predicted is None else predicted, proba=proba)
        if self.score is None:
            return Prediction(predicted)
        score = chunk[self.score].to_numpy()
        if self.confidence:
            score = np.where(predicted == 1, score, _complement(score))
        elif self.inverted:
            score = _complement(score) if self.model.probabilities else -score
        return Prediction(predicted if self.threshold is None else (score >= self.threshold).astype(np.intp), score)


def _complement(probabilities: Floats) -> Floats:
    """Rounded so that 1 - 0.9 ties with a written 0.1."""
    exact = 1 - probabilities
    rounded = exact.round(15)
    return np.where(exact < 1e-6, exact, rounded)


def choose_labelling(classes: Classes, present: set[int], options: Options, name: str) -> Labelling:
    codes = sorted(present, key=lambda code: natural(classes.names[code]))
    found = listed(classes.names[code] for code in codes)
    if len(codes) > 2 or options.task == "multiclass":
        wish = "--task binary" if options.task == "binary" else "--positive" if options.positive else "--threshold"
        if options.task == "binary" or options.positive or options.threshold is not None:
            raise InputError(f"{wish} is for a binary task, and the classes of {name} are {found}. Leave it out.")
        return _labelling(classes, codes, None, binary=False)
    if len(codes) == 1:
        codes.append(_absent_class(classes, codes[0], options, name))
    pair = conventional_pair(classes.keys[code] for code in codes)
    wanted = options.positive or (pair[1] if pair else None)
    positive = None if wanted is None else classes.code(wanted)
    if wanted and positive not in codes:
        raise InputError(f"--positive {wanted} is not one of the classes in {name}, which are {found}.")
    return _labelling(classes, sorted(codes, key=lambda code: code == positive), positive, binary=True)


def _absent_class(classes: Classes, only: int, options: Options, name: str) -> int:
    """The second class of a table that shows one."""
    key, shown = classes.keys[only], classes.names[only]
    if options.positive and classes.code(options.positive) is None:
        return classes.add(options.positive)
    if pair := conventional_pair([key]):
        other = pair[key.lower() == pair[0]]
        return classes.add(str(other == "1") if shown in ("True", "False") else other)
    raise InputError(f"Every actual and prediction in {name} is '{shown}'. A classifier needs at least two classes.")


def _labelling(classes: Classes, codes: list[int], positive: int | None, *, binary: bool) -> Labelling:
    index = np.zeros(len(classes.keys), np.intp)
    index[codes] = np.arange(len(codes))
    shown = [classes.names[code] for code in codes]
    return Labelling(binary, codes, shown, None if positive is None else classes.names[positive], index)


def numeric_recipe(name: str, output: Output, parser: Parser) -> Recipe:
    quantiles = {level: parser.column(column) for level, column in sorted(output.quantiles.items())}
    return Recipe(Model(name, quantiles=tuple(quantiles)), parser.column(str(output.predicted)), quantiles=quantiles)


@dataclass(frozen=True)
class Classifier:
    """Works out what one classifier's scores mean, from a sample of usable rows."""

    name: str
    output: Output
    parser: Parser
    classes: Classes
    labelling: Labelling
    sample: pl.DataFrame

    def recipe(self, unbounded: set[str]) -> Recipe:
        output, threshold = self.output, self.parser.roles.options.threshold
        recipe = Recipe(Model(self.name), self.parser.column(output.predicted) if output.predicted else None)
        if output.proba:
            recipe = self._with_probabilities(recipe)
        elif output.score:
            recipe = self._with_score(recipe, self.parser.column(output.score) not in unbounded)
        if threshold is not None:
            if not recipe.score or self.labelling.positive is None:
                need = "a --score column" if not recipe.score else "--positive LABEL"
                raise InputError(f"--threshold turns the positive class's score into a decision. Add {need}.")
            if recipe.model.probabilities and not 0 <= threshold <= 1:
                raise InputError(f"--threshold {threshold:g} lies outside the scores, which run from 0 to 1.")
        elif recipe.score and not recipe.predicted and recipe.model.probabilities:
            threshold = 0.5
        decides = bool(recipe.predicted or recipe.proba) or threshold is not None
        return replace(recipe, threshold=threshold, model=replace(recipe.model, decisions=decides))

    def _with_probabilities(self, recipe: Recipe) -> Recipe:
        labelling, table = self.labelling, self.parser.roles.name
        by_code = {self.classes.code(label): self.parser.column(name) for label, name in self.output.proba.items()}
        columns = tuple(by_code.get(code) for code in labelling.codes)
        totals = self.sample.select(filter(None, columns)).sum_horizontal().to_numpy()
        # Probabilities are often rounded to two decimals.
        complete = bool(np.abs(totals - 1).max(initial=0) <= min(0.005 * len(columns), 0.1) + 0.001)
        if labelling.binary:
            model = Model(self.name, scores=True, probabilities=complete or None in columns)
            recipe = replace(recipe, model=model, score=columns[1] or columns[0], inverted=columns[1] is None)
            if not model.probabilities and not recipe.predicted and self.parser.roles.options.threshold is None:
                raise InputError(
                    f"The two classes' probabilities in {table} do not add up to 1. Name one with --score."
                )
        elif None in columns and not complete:
            absent = listed(label for label, column in zip(labelling.names, columns, strict=True) if column is None)
            raise InputError(f"{table} has no probability column for {absent}. Name each with --proba LABEL=COLUMN.")
        else:
            recipe = replace(recipe, model=Model(self.name, scores=True, probabilities=complete), proba=columns)
        if self._contradicts(recipe):
            raise InputError(
                f"The probabilities in {table} favour other classes than '{self.output.predicted}' does, so their "
                "columns seem to be bound to the wrong labels. Name each with --proba LABEL=COLUMN."
            )
        return recipe

    def _with_score(self, recipe: Recipe, bounded: bool) -> Recipe:
        column, roles, labelling = str(self.output.score), self.parser.roles, self.labelling
        if not labelling.binary:
            raise InputError(
                f"One score ('{column}') serves two classes, and {roles.name} has {listed(labelling.names)}. "
                "Name a column for each with --proba LABEL=COLUMN, or the predicted class with --predicted."
            )
        model = Model(self.name, scores=True, probabilities=bounded and not names.is_rank(column))
        recipe = replace(recipe, model=model, score=self.parser.column(column))
        if bounded and self._is_confidence(recipe, column):
            return replace(recipe, confidence=True)
        if self.output.detected and names.squashed(column) in names.CONFIDENCE and not recipe.predicted:
            raise InputError(f"'{column}' may be the confidence in a predicted class. Name --predicted, or --score.")
        if labelling.positive is None:
            choices = " or ".join(typed("--positive", label) for label in labelling.names)
            raise InputError(f"Which class does '{column}' in {roles.name} rank highest? Say {choices}.")
        pair = conventional_pair(self.classes.keys[code] for code in labelling.codes)
        # Another source may have been stored with another positive class.
        if (own := roles.options.positive or (pair and pair[1])) and self.classes.code(own) == labelling.codes[0]:
            if roles.options.threshold is not None:
                raise InputError(f"The threshold of {roles.name} is for the class '{own}'. Say --positive for all.")
            return replace(recipe, inverted=True)
        unusual = pair is not None and self.classes.code(pair[1]) != labelling.codes[1]
        is_guess = self.output.detected and not recipe.predicted
        if self._contradicts(recipe) or (is_guess and (unusual or self._names_the_other_class(recipe, column))):
            other, positive = (typed("--proba", f"{label}={column}") for label in labelling.names)
            raise InputError(
                f"'{column}' in {roles.name} seems to rank '{labelling.names[0]}' highest, while the positive class is "
                f"'{labelling.positive}'. Say whose probability it is: {other} or {positive}."
            )
        return recipe

    def _names_the_other_class(self, recipe: Recipe, column: str) -> bool:
        """Beside 0 and 1, a name such as `prob_stayed` does not say which of them it means."""
        if not names.is_probability(column) or is_plain_probability(column):
            return False
        scores = self.sample[str(recipe.score)].to_numpy()
        positive = self.labelling.index.take(self.sample[ACTUAL].to_numpy()) == 1
        return bool(positive.any() and not positive.all() and scores[positive].mean() < scores[~positive].mean())

    def _scores_by_decision(self, recipe: Recipe) -> tuple[Floats, Floats]:
        made = recipe(self.sample, self.labelling)
        assert made.score is not None
        return made.score[made.predicted == 0], made.score[made.predicted == 1]

    def _is_confidence(self, recipe: Recipe, column: str) -> bool:
        """A confidence is at least a half whichever class is predicted, where a score divides the two."""
        if not recipe.predicted:
            return False
        if self.parser.roles.layout == "PyCaret" and names.squashed(column) == "predictionscore":
            return True
        negatives, positives = self._scores_by_decision(recipe)
        if min(negatives.min(initial=1), positives.min(initial=1)) < 0.5:
            return False
        if names.squashed(column) in names.CONFIDENCE or not len(positives):
            return True
        return bool(len(negatives) and negatives.max() > positives.min())

    def _contradicts(self, recipe: Recipe) -> bool:
        if not recipe.predicted or self.sample.height < 10:
            return False
        if recipe.proba:
            made = recipe(self.sample, self.labelling)
            assert made.proba is not None
            return bool(
                np.mean(made.proba[made.predicted, np.arange(self.sample.height)] == made.proba.max(axis=0)) < 0.3
            )
        negatives, positives = self._scores_by_decision(recipe)
        return bool(len(negatives) and len(positives) and np.quantile(positives, 0.9) < np.quantile(negatives, 0.1))
