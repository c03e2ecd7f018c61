"""The metrics of protected groups. They are of groups and not of rows, so `analyses/fairness` computes them."""

from reporter.record.measure import Direction, MetricInfo, Unit


def _info(
    name: str,
    title: str,
    meaning: str,
    formula: str,
    unit: Unit = "fraction",
    direction: Direction = "lower",
    bounds: tuple[float | None, float | None] = (0, 1),
) -> MetricInfo:
    return MetricInfo(
        name=name, title=title, meaning=meaning, formula=formula,
        layer="fairness", unit=unit, direction=direction, minimum=bounds[0], maximum=bounds[1],
    )  # fmt: skip


OF_GROUPS = {
    "selection_rate": _info(
        "Selection rate", "Share decided positive", "How often the model decides for the positive class.",
        "(TP + FP) / rows", direction="none",
    ),
    "base_rate": _info(
        "Base rate", "Share that is positive", "How often the positive class occurs.",
        "(TP + FN) / rows", direction="none",
    ),
    "calibration_bias": _info(
        "Calibration bias", "Mean probability minus base rate",
        "Above 0 the probabilities expect more positives than there are.",
        "mean probability − base rate", direction="zero", bounds=(-1, 1),
    ),
    "mean_actual": _info(
        "Mean actual", "Mean of the actual values", "Larger values tend to have larger errors.",
        "mean of r", "value", "none", (None, None),
    ),
}  # fmt: skip

GAPS = {
    "demographic_parity_ratio": _info(
        "Demographic parity ratio", "Ratio of the groups’ selection rates",
        "At 1 every group is selected equally often.", "lowest selection rate / highest", "number", "higher",
    ),
    "demographic_parity_difference": _info(
        "Demographic parity difference", "Gap in the groups’ selection rates",
        "At 0 every group is selected equally often.", "highest selection rate − lowest",
    ),
    "equal_opportunity_difference": _info(
        "Equal opportunity difference", "Gap in the groups’ shares of real cases found",
        "At 0 the positives of every group are found equally often.", "highest recall − lowest",
    ),
    "equalized_odds_difference": _info(
        "Equalized odds difference", "Gap in the groups’ misses or false alarms",
        "At 0 every group has the same rates of both kinds of error.", "the larger of the gaps in recall and in FPR",
    ),
    "calibration_difference": _info(
        "Calibration difference", "Gap in how far the groups’ chances are overstated",
        "At 0 the probabilities are, on average, equally far off in every group.",
        "highest calibration bias − lowest", bounds=(0, 2),
    ),
    "accuracy_difference": _info(
        "Accuracy difference", "Gap in the groups’ shares of right answers",
        "At 0 the model is right equally often in every group.", "highest accuracy − lowest",
    ),
    "me_difference": _info(
        "ME difference", "Gap in the groups’ lean", "At 0 predictions run equally high or low in every group.",
        "highest ME − lowest", "value", bounds=(0, None),
    ),
    "mae_difference": _info(
        "MAE difference", "Gap in the groups’ average errors", "At 0 errors are equally large in every group.",
        "highest MAE − lowest", "value", bounds=(0, None),
    ),
    "mae_ratio": _info(
        "MAE ratio", "Ratio of the groups’ average errors", "At 1 errors are equally large in every group.",
        "lowest MAE / highest", "number", "higher",
    ),
}  # fmt: skip

FAIRNESS = OF_GROUPS | GAPS
