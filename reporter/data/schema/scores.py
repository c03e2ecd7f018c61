"""How each model's typed columns become a Prediction."""

from copy import deepcopy

import numpy as np
import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from reporter.data import column_names as names
from reporter.data.engine.table import ACTUAL
from reporter.data.parse.labels import Classes, conventional_pair, natural_key
from reporter.data.parse.values import format_list
from reporter.data.schema.heuristics import floors_add_up
from reporter.data.schema.probabilities import is_plain_probability
from reporter.data.schema.schema import Model, ModelColumns, TableSchema
from reporter.dataset import Array, Floats, ModelOutputs, Prediction
from reporter.errors import ChoiceError, InputError
from reporter.options import Options, Task


class Labelling(Struct, frozen=True):
    """The classes that are reported, in order."""

    task: Task
    # The schema's, and any that a binary table does not show.
    classes: Classes
    # Codes in `classes`.
    codes: list[int]
    names: list[str]
    positive: str | None
    # A code to its index here.
    index: Array


class QuantityReader(Struct, frozen=True):
    model: ModelOutputs
    predicted: str
    quantiles: dict[float, str]

    def __call__(self, chunk: pl.DataFrame) -> Prediction:
        quantiles = {level: chunk[name].to_numpy() for level, name in self.quantiles.items()}
        return Prediction(chunk[self.predicted].to_numpy(), quantiles=quantiles)


class ClassReader(Struct, frozen=True):
    model: ModelOutputs
    # Labelling.index.
    index: Array
    predicted: str | None = None
    score: str | None = None
    # The score is that of the other class, or of whichever class was predicted.
    inverted: bool = False
    confidence: bool = False
    # One for each class; None for a class that the model does not know.
    proba: tuple[str | None, ...] = ()
    threshold: float | None = None
    # Where decisions were defined for the other class: its column, and the value from which it is predicted.
    cut: tuple[str, float] | None = None

    def __call__(self, chunk: pl.DataFrame) -> Prediction:
        predicted = self.index.take(chunk[self.predicted].to_numpy()) if self.predicted else None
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
        if self.cut:
            return Prediction((chunk[self.cut[0]].to_numpy() < self.cut[1]).astype(np.intp), score)
        return Prediction(predicted if self.threshold is None else (score >= self.threshold).astype(np.intp), score)


PredictionReader = QuantityReader | ClassReader


def _complement(probabilities: Floats) -> Floats:
    """Rounded so that 1 - 0.9 ties with a written 0.1."""
    exact = 1 - probabilities
    rounded = exact.round(15)
    return np.where(exact < 1e-6, exact, rounded)


def choose_labelling(classes: Classes, present: set[int], options: Options, name: str) -> Labelling:
    """The order of the classes that are present, and whether they make a binary task."""
    classes = deepcopy(classes)
    codes = sorted(present, key=lambda code: natural_key(classes.names[code]))
    found = format_list(classes.names[code] for code in codes)
    if len(codes) > 2 or options.task == "multiclass":
        wish = "--task binary" if options.task == "binary" else "--positive" if options.positive else "--threshold"
        if options.task == "binary" or options.positive or options.threshold is not None:
            raise InputError(f"{wish} is for a binary task, and the classes of {name} are {found}. Leave it out.")
        return _labelling(classes, codes, None, "multiclass")
    if len(codes) == 1:
        codes.append(_absent_class(classes, codes[0], options, name))
    pair = conventional_pair(classes.keys[code] for code in codes)
    wanted = options.positive or (pair[1] if pair else None)
    positive = None if wanted is None else classes.code(wanted)
    if wanted and positive not in codes:
        raise InputError(f"--positive {wanted} is not one of the classes in {name}, which are {found}.")
    return _labelling(classes, sorted(codes, key=lambda code: code == positive), positive, "binary")


def _absent_class(classes: Classes, only: int, options: Options, name: str) -> int:
    """The second class of a table that shows one."""
    key, shown = classes.keys[only], classes.names[only]
    if options.positive and classes.code(options.positive) is None:
        return classes.add(options.positive)
    if pair := conventional_pair([key]):
        other = pair[key.lower() == pair[0]]
        return classes.add(str(other == "1") if shown in ("True", "False") else other)
    raise InputError(f"Every actual and prediction in {name} is '{shown}'. A classifier needs at least two classes.")


def _labelling(classes: Classes, codes: list[int], positive: int | None, task: Task) -> Labelling:
    index = np.zeros(len(classes.keys), np.intp)
    index[codes] = np.arange(len(codes))
    shown = [classes.names[code] for code in codes]
    return Labelling(task, classes, codes, shown, None if positive is None else classes.names[positive], index)


def quantity_reader(model: Model) -> QuantityReader:
    typed_name, parts = model.source.typed_name, model.parts
    quantiles = {level: typed_name(column) for level, column in sorted(parts.quantiles.items())}
    return QuantityReader(
        ModelOutputs(model.name, quantiles=tuple(quantiles)), typed_name(str(parts.predicted)), quantiles
    )


class ScoreInterpreter(Struct, frozen=True):
    """Works out what one classifier's scores mean, from a sample of usable rows."""

    name: str
    parts: ModelColumns
    source: TableSchema
    labelling: Labelling
    sample: pl.DataFrame

    def build_reader(self, unbounded: set[str]) -> ClassReader:
        """The model's reader. `unbounded` are the typed scores with a value outside 0 to 1."""
        parts, threshold = self.parts, self.source.options.threshold
        reader = ClassReader(
            ModelOutputs(self.name),
            self.labelling.index,
            self.source.typed_name(parts.predicted) if parts.predicted else None,
        )
        if parts.proba:
            reader = self._with_probabilities(reader)
        elif parts.score:
            reader = self._with_score(reader, self.source.typed_name(parts.score) not in unbounded)
        if threshold is not None:
            if not reader.score or self.labelling.positive is None:
                need = "a --score column" if not reader.score else "--positive LABEL"
                raise InputError(f"--threshold turns the positive class's score into a decision. Add {need}.")
            if reader.model.probabilities and not 0 <= threshold <= 1:
                raise InputError(f"--threshold {threshold:g} lies outside the scores, which run from 0 to 1.")
        elif reader.score and not reader.predicted and reader.model.probabilities:
            threshold = 0.5
        decides = bool(reader.predicted or reader.proba) or threshold is not None
        reader = replace(reader, threshold=threshold, model=replace(reader.model, decisions=decides))
        return self._with_stored_decisions(reader)

    def _stored_for_negatives(self) -> bool:
        """Whether the table was stored with the class that is now the negative one as its positive class."""
        stored = self.source.stored
        pair = conventional_pair(self.labelling.classes.keys[code] for code in self.labelling.codes)
        label = stored.positive or (pair and pair[1])
        columns = {*(stored.score or ()), *(stored.predicted or ()), *(stored.proba or {}).values()}
        is_stored = bool(stored.positive) or not columns.isdisjoint(self.parts.numbers())
        return bool(is_stored and label and self.labelling.classes.code(label) == self.labelling.codes[0])

    def _with_stored_decisions(self, reader: ClassReader) -> ClassReader:
        """Calling the other class positive changes no row's decision."""
        source, cut = self.source, reader.threshold
        is_users = source.options.threshold != source.stored.threshold or source.options.proba != source.stored.proba
        if cut is None or is_users or not self._stored_for_negatives():
            return reader
        theirs = (
            name
            for label, name in self.parts.proba.items()
            if self.labelling.classes.code(label) == self.labelling.codes[0]
        )
        column = reader.score if reader.inverted else next(map(self.source.typed_name, theirs), None)
        is_share = reader.model.probabilities or not reader.inverted
        threshold = round(1 - cut, 15) if is_share else 0.0 - cut
        if column is None:
            return replace(reader, threshold=threshold)
        reader = replace(reader, threshold=threshold, cut=(column, cut))
        # Rows at the threshold stay negative, so positives start at the next score.
        if (self.sample[column] == cut).any() and len(positives := self._scores_by_decision(reader)[1]):
            return replace(reader, threshold=float(positives.min()))
        return reader

    def _with_probabilities(self, reader: ClassReader) -> ClassReader:
        labelling, table = self.labelling, self.source.name
        by_code = {
            self.labelling.classes.code(label): self.source.typed_name(name) for label, name in self.parts.proba.items()
        }
        columns = tuple(by_code.get(code) for code in labelling.codes)
        totals = self.sample.select(filter(None, columns)).sum_horizontal().to_numpy()
        # Probabilities are often rounded to two decimals.
        complete = bool(np.abs(totals - 1).max(initial=0) <= min(0.005 * len(columns), 0.1) + 0.001)
        if labelling.task == "binary":
            model = ModelOutputs(self.name, scores=True, probabilities=complete or None in columns)
            reader = replace(reader, model=model, score=columns[1] or columns[0], inverted=columns[1] is None)
            if not model.probabilities and not reader.predicted and self.source.options.threshold is None:
                raise InputError(
                    f"The two classes' probabilities in {table} do not add up to 1. Name one with --score."
                )
        elif None in columns and not complete:
            absent = format_list(
                label for label, column in zip(labelling.names, columns, strict=True) if column is None
            )
            raise InputError(f"{table} has no probability column for {absent}. Name each with --proba LABEL=COLUMN.")
        else:
            reader = replace(reader, model=ModelOutputs(self.name, scores=True, probabilities=complete), proba=columns)
        if self._contradicts(reader):
            raise InputError(
                f"The probabilities in {table} favour other classes than '{self.parts.predicted}' does, so their "
                "columns seem to be bound to the wrong labels. Name each with --proba LABEL=COLUMN."
            )
        return reader

    def _with_score(self, reader: ClassReader, bounded: bool) -> ClassReader:
        column, source, labelling = str(self.parts.score), self.source, self.labelling
        if labelling.task != "binary":
            raise InputError(
                f"One score ('{column}') serves two classes, and {source.name} has {format_list(labelling.names)}. "
                "Name a column for each with --proba LABEL=COLUMN, or the predicted class with --predicted."
            )
        model = ModelOutputs(self.name, scores=True, probabilities=bounded and not names.is_rank(column))
        reader = replace(reader, model=model, score=self.source.typed_name(column))
        if bounded and self._is_confidence(reader, column):
            return replace(reader, confidence=True)
        if self.parts.detected and not reader.predicted and self._may_be_confidence(reader, column):
            raise ChoiceError(
                f"'{column}' in {source.name} may be the score, or the confidence in a predicted class.",
                [{"score": column}],
                "If it is a confidence, name the predicted class with --predicted COLUMN.",
            )
        if labelling.positive is None and reader.predicted and model.probabilities:
            # Where the predicted class is a cut through the score, that shows whose probability it is.
            first, second = self._scores_by_decision(reader)
            if min(len(first), len(second)) >= 10 and (first.max() <= second.min() or second.max() <= first.min()):
                return replace(reader, inverted=bool(first.mean() > second.mean()))
        if labelling.positive is None:
            likeliest = labelling.names if self._is_reversed(reader) else labelling.names[::-1]
            raise ChoiceError(
                f"Which class does '{column}' in {source.name} rank highest?",
                ({"positive": label} for label in likeliest),
            )
        pair = conventional_pair(self.labelling.classes.keys[code] for code in labelling.codes)
        if self._stored_for_negatives() and (not source.chosen("score") or source.options.score == source.stored.score):
            reader = replace(reader, inverted=True)
            # Without a stored positive class, the score may have been this one's all along.
            is_doubtful = not source.stored.positive and self._is_reversed(reader)
        elif pair and not source.options.positive and self.labelling.classes.code(pair[1]) == labelling.codes[0]:
            # Another source chose the positive class.
            return replace(reader, inverted=True)
        else:
            unusual = pair is not None and self.labelling.classes.code(pair[1]) != labelling.codes[1]
            # Beside 0 and 1, a name such as `prob_stayed` does not say which of them it means.
            names_a_class = names.is_probability(column) and not is_plain_probability(column)
            is_guess = self.parts.detected and not reader.predicted
            is_doubtful = is_guess and (unusual or (names_a_class and self._is_reversed(reader)))
        if is_doubtful or self._contradicts(reader):
            is_reversed = self._is_reversed(replace(reader, inverted=False))
            # Beside --proba, --score must name no column.
            unset = {"score": ""} if source.chosen("score") else {}
            raise ChoiceError(
                f"'{column}' in {source.name} may be the probability of either class, and the positive class is "
                f"'{labelling.positive}'.",
                ({"proba": {label: column}, **unset} for label in labelling.names[:: 1 if is_reversed else -1]),
            )
        return reader

    def _may_be_confidence(self, reader: ClassReader, column: str) -> bool:
        if names.squash(column) in names.CONFIDENCE:
            return True
        is_high = self.sample.height >= 20 and self.sample[str(reader.score)].is_between(0.5, 1).all()
        return is_high and (not names.is_about_results(column) or self._is_reversed(reader))

    def _is_reversed(self, reader: ClassReader) -> bool:
        scores = reader(self.sample).score
        assert scores is not None
        positive = self.labelling.index.take(self.sample[ACTUAL].to_numpy()) == 1
        return bool(positive.any() and not positive.all() and scores[positive].mean() < scores[~positive].mean())

    def _scores_by_decision(self, reader: ClassReader) -> tuple[Floats, Floats]:
        made = reader(self.sample)
        assert made.score is not None
        return made.score[made.predicted == 0], made.score[made.predicted == 1]

    def _is_confidence(self, reader: ClassReader, column: str) -> bool:
        """A confidence is high whichever class is predicted, where a score divides the two."""
        if not reader.predicted:
            return False
        negatives, positives = self._scores_by_decision(reader)
        if self.source.layout == "PyCaret" and names.squash(column) == "predictionscore":
            # PyCaret rounds it, and others use its names for a score.
            return floors_add_up(negatives + 1e-3, positives)
        if not floors_add_up(negatives, positives):
            return False
        if names.squash(column) in names.CONFIDENCE or not len(positives):
            return True
        if not len(negatives) or negatives.max() <= positives.min():
            return False
        # The other class's probability can be high throughout too, but its floors are not t and 1 - t.
        return bool(negatives.min() + positives.min() < 1.1) or not self._contradicts(reader)

    def _contradicts(self, reader: ClassReader) -> bool:
        if not reader.predicted or self.sample.height < 10:
            return False
        if reader.proba:
            made = reader(self.sample)
            assert made.proba is not None
            return bool(
                np.mean(made.proba[made.predicted, np.arange(self.sample.height)] == made.proba.max(axis=0)) < 0.3
            )
        negatives, positives = self._scores_by_decision(reader)
        return bool(len(negatives) and len(positives) and np.quantile(positives, 0.9) < np.quantile(negatives, 0.1))
