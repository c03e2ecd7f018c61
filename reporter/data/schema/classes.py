"""The classes of a classification, and the columns that hold each model's labels and scores."""

from collections.abc import Sequence

from reporter.data import limits
from reporter.data.engine.table import distinct_names
from reporter.data.parse.labels import Classes, LabelColumn, gather_classes, refuse_label_sets
from reporter.data.schema.assignment import no_predictions_error
from reporter.data.schema.draft import Draft, ModelDraft
from reporter.data.schema.probabilities import find_scores, is_in_percent
from reporter.data.schema.task import treat_fractions_as_scores
from reporter.errors import InputError
from reporter.options import Options


def infer_classes(drafts: Sequence[Draft], holders: Sequence[Draft], options: Options) -> Classes:
    """Every class in any table. `holders` are the tables with actuals, the main one first."""

    def read(draft: Draft, column: str, *, is_actual: bool) -> tuple[Draft, LabelColumn]:
        return draft, LabelColumn.read(draft.opened.table, column, is_actual=is_actual)

    if options.benchmark or options.quantile:
        raise InputError("--benchmark and --quantile are for quantities. To set classifiers side by side, use compare.")
    labels = [read(draft, draft.columns["actual"], is_actual=True) for draft in holders]
    actual_classes = len(gather_classes([labels[0][1].copy()], trusted=True).keys)
    for draft in drafts:
        treat_fractions_as_scores(draft, actual_classes)
        columns = distinct_names(model.predicted for model in draft.models)
        labels += [read(draft, column, is_actual=False) for column in columns]
    if options.task != "multiclass":
        refuse_label_sets([column for _, column in labels])
    classes = gather_classes([column for _, column in labels], trusted=options.task == "multiclass")
    for draft, column in labels:
        draft.label_readers[column.place.column] = classes.reader(column)
    for draft in drafts:
        for model in draft.models:
            model.quantiles = {}
            find_scores(draft, model, classes)
            model.percent = is_in_percent(draft, model)
            if not (model.predicted or model.numbers()):
                raise no_predictions_error(draft)
            _add_classes_of_columns(model, classes, draft)
    return classes


def _add_classes_of_columns(model: ModelDraft, classes: Classes, draft: Draft) -> None:
    """A class may have a column and no rows, or rows and no column. Both at once means they are named differently."""
    unknown = [label for label in model.proba if classes.code(label) is None]
    bound = {classes.code(label) for label in model.proba}
    if unknown and (unbound := [name for code, name in enumerate(classes.names) if code not in bound]):
        raise InputError(
            f"The probability column '{model.proba[unknown[0]]}' of {draft.name} is for '{unknown[0]}', which is no "
            f"class, while the class '{unbound[0]}' has none. Bind them by label: --proba LABEL=COLUMN."
        )
    for label in unknown:
        classes.add(label)
    limits.check_limit(len(classes.keys), limits.CLASSES, "classes", "Merge the rare ones.")
