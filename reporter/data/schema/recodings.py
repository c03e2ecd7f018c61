"""A label beside its index is one column in two codings, of which only one is read."""

from itertools import product

from reporter.data import column_names as names
from reporter.data.parse.labels import label_key
from reporter.data.parse.numbers import numeric_share
from reporter.data.parse.values import as_key
from reporter.data.schema.draft import Draft
from reporter.data.schema.probabilities import score_candidates


def set_recodings_aside(draft: Draft) -> None:
    """The names are kept, unless a choice, the scores or the other side go by the numbers."""
    sample, taken = draft.sample, draft.taken()
    chosen = {draft.columns.get("actual"), *(model.predicted for model in draft.models)}
    columns = [name for name in sample.columns if name in chosen or name not in taken]
    sides = [[name for name in columns if side(name)] for side in (_is_actual, _is_predicted)]
    if max(map(len, sides)) < 2:
        return
    numbered = {name: numeric_share(sample[name]) > 0.5 for side in sides for name in side}
    pairs = [
        (index, label)
        for side in sides
        for index, label in product(side[:6], repeat=2)
        if numbered[index] and not numbered[label] and _correspond(draft, index, label)
    ]
    if not pairs:
        return
    paired = {name for pair in pairs for name in pair}
    deciding = [name for name in numbered if name in chosen] or [
        name for side in sides if paired.isdisjoint(side) for name in side
    ]
    by_number = numbered[deciding[0]] if deciding else _scores_go_by_number(draft, pairs[0][1])
    draft.aside |= {label if by_number else index for index, label in pairs} - taken


def _bare(name: str) -> str:
    return " ".join(names.without(name, names.CODING_WORDS))


def _is_actual(name: str) -> bool:
    return names.subject(_bare(name), names.ACTUAL_WORDS) is not None or names.squash(_bare(name)) in names.PLAIN_ACTUAL


def _is_predicted(name: str) -> bool:
    return names.subject(_bare(name), names.PREDICTED_WORDS) is not None


def _correspond(draft: Draft, index: str, label: str) -> bool:
    rows = draft.sample.select(index, label)
    if any(kind.is_nested() for kind in rows.dtypes):
        return False
    return rows.n_unique() == rows[index].n_unique() == rows[label].n_unique() < rows.height


def _scores_go_by_number(draft: Draft, label: str) -> bool:
    """A lone score is that of class 1, and prob_0 that of class 0."""
    scores, labels = score_candidates(draft), as_key(draft.sample[label]).drop_nulls().unique()
    if len(scores) == 1 and len(labels) > 2:
        return False
    spelt = [names.squash(label_key(each)) for each in labels]
    return bool(scores) and not any(names.squash(score).endswith(each) for score in scores[:20] for each in spelt)
