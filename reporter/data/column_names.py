"""What a column's name says about its role, in any case or spacing."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from reporter.options import Options


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


ACTUAL_WORDS = _set("true actual actuals truth observed real gt groundtruth gold")
PREDICTED_WORDS = _set("pred preds predict predicted prediction predictions hat yhat ypred forecast forecasts fcst")
PROBABILITY_WORDS = _set("prob probs proba probas probability probabilities")
# Words that say nothing about which quantity a column holds.
_FILLER = _set("y label labels class classes value values val target targets ground test output category")
# A name with one of these is about a prediction or an outcome without being one.
_OTHER_WORDS = _set(
    "error errors err residual residuals diff abs correct is lower upper lo hi low high min max std sd var interval "
    "time timestamp date at id ms latency horizon origin version type contrib shap raw score scores confidence conf "
    "logit logits vs train"
)

# Each of these is a name without its spacing.
PLAIN_ACTUAL = _set("ytest yval yvalid yobs obs target targets label labels y outcome class testlabels testy")
DOUBTFUL_ACTUAL = _set("obs outcome class label observed real gold gt")
PLAIN_PREDICTED = _set("ypredicted estimate estimated fitted output outputs")
SCORE = _set("score scores yscore yscores predscore predictionscore predictedscore decisionfunction logit logits")
PLAIN_SCORE_WORDS = PROBABILITY_WORDS | PREDICTED_WORDS | _set("score scores pos positive model")
CONFIDENCE = _set("confidence conf predconfidence predictionconfidence maxprob maxproba maxprobability")
ID = ("id", "rowid", "sampleid", "recordid", "exampleid", "instanceid", "requestid", "uuid")
SERIES = ("uniqueid", "itemid", "seriesid", "series", "tsid", "timeseriesid")
TIME = ("ds", "date", "timestamp", "datetime", "time")
STEP = ("t", "step", "timestep", "timeidx", "period")
# From the longest to the shortest.
CALENDAR = ("year", "yearmonth", "yyyymm", "yearweek", "quarter", "month", "week", "day", "hour")
CUTOFF = ("cutoff", "cutoffdate", "forecastorigin")
SPLIT = ("split", "set", "dataset", "subset", "partition", "datasplit", "phase", "istrain", "istest")
FOLD = ("fold", "cvfold", "kfold", "foldid", "resample")

_RANK_WORDS = _set("logit logits decision margin rank raw distance decile percentile")
_ERROR_WORDS = _set("error errors err residual residuals resid ape correct incorrect misclassified")
_ERROR_FILLER = _set("abs absolute squared sq pct percent percentage relative rel is log") | PREDICTED_WORDS | _FILLER
_ID_WORDS = _set("id ids uuid guid index idx key code")


@lru_cache(maxsize=1 << 15)
def words(name: str) -> tuple[str, ...]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    found = re.findall(r"[^\W_]+", spaced.casefold())
    return tuple(part for word in found for part in _unjoined(word))


def _unjoined(word: str) -> tuple[str, ...]:
    """'ytrue' and 'predlabel' as two words."""
    joined = re.fullmatch(r"(y)(true|actual|pred|preds|prob|proba|hat)|(true|pred|predicted|actual)(label|class)", word)
    return tuple(filter(None, joined.groups())) if joined else (word,)


def squash(name: str) -> str:
    return "".join(words(name))


def subject(name: str, marks: frozenset[str]) -> tuple[str, ...] | None:
    """For a name with one of the marking words, what else it says: ('log',) for y_true_log, () for y_true."""
    said = words(name)
    rest = tuple(word for word in said if word not in marks)
    is_other = not (_OTHER_WORDS | PROBABILITY_WORDS | ACTUAL_WORDS | PREDICTED_WORDS).isdisjoint(rest)
    return None if len(rest) == len(said) or is_other else topic(rest)


def without(name: str, marks: frozenset[str]) -> tuple[str, ...]:
    return tuple(word for word in words(name) if word not in marks)


def topic(said: Iterable[str]) -> tuple[str, ...]:
    return tuple(word for word in said if word not in _FILLER)


def is_probability(name: str) -> bool:
    return not PROBABILITY_WORDS.isdisjoint(words(name))


def is_rank(name: str) -> bool:
    """Whether the name says that this score is no probability."""
    return not _RANK_WORDS.isdisjoint(words(name)) and not is_probability(name)


def is_identifier(name: str) -> bool:
    return not _ID_WORDS.isdisjoint(words(name)[-1:])


def is_about_results(name: str) -> bool:
    """Whether the name is that of an outcome, a prediction or an error."""
    said = set(words(name))
    is_error = bool(said & _ERROR_WORDS) and said <= _ERROR_WORDS | _ERROR_FILLER
    return is_error or bool(said & (PREDICTED_WORDS | PROBABILITY_WORDS)) or subject(name, ACTUAL_WORDS) == ()


def header_likeness(cells: Iterable[str], options: Options) -> int:
    """How many different cells are names that a header would have."""
    chosen = [options.actual, options.id, options.time, *(options.predicted or ()), *(options.score or ())]
    known = {*map(squash, filter(None, chosen)), *PLAIN_ACTUAL, *SCORE, *ID, *SERIES, *TIME}
    marks = ACTUAL_WORDS | PREDICTED_WORDS | PROBABILITY_WORDS
    short = {cell.strip() for cell in cells if len(cell) < 60 and squash(cell) not in ("true", "real")}
    return sum(squash(cell) in known or not marks.isdisjoint(words(cell)) for cell in short)


def calendar_unit(name: str) -> str:
    """'week' for week_no and iso_week."""
    return "".join(without(name, _set("no nr num number id idx index iso fiscal calendar")))


def is_about_time(name: str) -> bool:
    said = set(words(name))
    return bool(said & {"date", "timestamp", "month", "week", "day"}) and not said & {"birth", "start", "end", "signup"}
