import pytest

from reporter.data.build.sources import open_source
from reporter.data.schema.infer import infer_schema
from reporter.data.schema.scores import choose_labelling
from reporter.options import Options
from reporter.source import local_source

AMOUNTS = {"y_true": [1.5, 2.5, 4.0, 3.5], "y_pred": [1.0, 2.0, 4.5, 3.1]}
LABELS = {"y_true": ["no", "yes", "no", "yes"], "y_pred": ["no", "yes", "yes", "yes"]}


def infer(*tables, actuals=None, comparing=False, **given):
    options = Options.of(given)

    def opened(table):
        source = local_source(table)
        return source, open_source(source, options)

    return infer_schema(list(map(opened, tables)), options, actuals and opened(actuals), comparing=comparing)


@pytest.mark.parametrize(
    ("table", "options", "task", "detected"),
    [
        (AMOUNTS, {}, "regression", True),
        (AMOUNTS, {"season": 2}, "forecast", True),
        (AMOUNTS, {"season": 2, "task": "regression"}, "regression", False),
        (LABELS, {}, "classification", True),
        (LABELS, {"season": 2}, "classification", True),
        (LABELS, {"task": "multiclass"}, "classification", False),
    ],
)
def test_the_schema_holds_the_task(table, options, task, detected):
    schema = infer(table, **options)
    assert (schema.task, schema.task_detected) == (task, detected)


def test_each_model_keeps_its_own_parts():
    bounds = {"a": [1, 2, 4.5, 3], "a-lo-80": [0, 1, 3, 2], "a-hi-80": [2, 3, 5, 4], "b": [1, 2.2, 4, 3]}
    schema = infer({"y_true": AMOUNTS["y_true"], **bounds}, predicted=["a", "b"], comparing=True)
    parts = {model.name: (model.parts.predicted, dict(model.parts.quantiles)) for model in schema.models}
    assert parts == {"a": ("a", {0.1: "a-lo-80", 0.9: "a-hi-80"}), "b": ("b", {})}


def test_joined_actuals_have_a_schema_of_their_own():
    key = {"order_id": [1, 2, 3, 4]}
    schema = infer({**key, "y_pred": AMOUNTS["y_pred"]}, actuals={**key, "y_true": AMOUNTS["y_true"]})
    assert (schema.main.target.actual, schema.actuals.target.actual) == (None, "y_true")
    assert schema.join_keys == ("id",)
    assert schema.main.keys == schema.actuals.keys == {"id": "order_id"}


def test_later_steps_cannot_change_the_schema():
    schema = infer({"y_true": ["no", "no"], "y_pred": ["no", "no"]})
    with pytest.raises(AttributeError):
        schema.models[0].parts.predicted = "y_true"
    with pytest.raises(TypeError):
        schema.main.keys["id"] = "y_true"
    assert choose_labelling(schema.classes, {0}, Options(), "the table").names == ["no", "yes"]
    assert schema.classes.names == ["no"]
