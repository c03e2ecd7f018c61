"""What a column's name says about its role, in any case or spacing. The words are in column_names.toml."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import tomli

from reporter.options import Options

_VOCABULARY = tomli.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def _folded(text: str) -> str:
    """In lower case and without accents."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold())).replace("đ", "d")


def _entries(kind: str, role: str) -> list[str]:
    return [_folded(entry) for entries in _VOCABULARY[kind][role].values() for entry in entries]


def _names(role: str) -> tuple[str, ...]:
    return tuple(entry.replace(" ", "") for entry in _entries("names", role))


def _words(role: str) -> frozenset[str]:
    return frozenset(entry.replace(" ", "") for entry in _entries("words", role))


def _loose(kind: str, *roles: str) -> frozenset[str]:
    every = (entry.replace(" ", "") for role in roles for entry in _entries(kind, role))
    return frozenset(every) - {entry.replace(" ", "") for role in roles for entry in _VOCABULARY[kind][role]["en"]}


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


ACTUAL_WORDS, PREDICTED_WORDS, PROBABILITY_WORDS = _words("actual"), _words("predicted"), _words("probability")
CONFIDENCE_WORDS, CODING_WORDS, YARDSTICK_WORDS = _words("confidence"), _words("coding"), _words("yardstick")
SCORE_WORDS = PROBABILITY_WORDS | CONFIDENCE_WORDS | _set("score scores logit logits")
PLAIN_SCORE_WORDS = PROBABILITY_WORDS | PREDICTED_WORDS | _set("score scores pos positive model")
COUNT_WORDS, OUTLOOK_WORDS, PERCENT_WORDS = _words("count"), _words("outlook"), _set("pct percent percentage")
CLASS_WORDS, INPUT_WORDS = _words("class"), _words("input")
_FILLER, _ERROR_WORDS, _SPREAD_WORDS, _ASIDE_WORDS = map(_words, ("filler", "error", "spread", "aside"))
_ALGORITHM_WORDS, _VARIANT_WORDS, _DATE_WORDS, _WITHIN_WORDS = map(_words, ("algorithm", "variant", "date", "within"))
_MODEL_WORDS = _ALGORITHM_WORDS | _VARIANT_WORDS
_OTHER_WORDS = _ERROR_WORDS | _SPREAD_WORDS | _ASIDE_WORDS | CONFIDENCE_WORDS
_ERROR_FILLER = _set("abs absolute squared sq relative rel is log") | PERCENT_WORDS | PREDICTED_WORDS | _FILLER
_RANK_WORDS = _set("logit logits decision margin rank raw distance decile percentile")
_ID_WORDS = _set("id ids uuid guid index idx key code")

# Each of these is a name without its spacing.
PLAIN_ACTUAL, DOUBTFUL_ACTUAL = frozenset(_names("actual")), frozenset(_names("doubtful-actual"))
POSSIBLE_ACTUAL, OUTPUT = map(_names, ("possible-actual", "output"))
PLAIN_PREDICTED, SCORE = frozenset(_names("predicted")), frozenset(_names("score"))
CONFIDENCE = CONFIDENCE_WORDS | _set("predconfidence predictionconfidence confidencescore confidencepct")
CONFIDENCE |= _set("confidencepercent maxprob maxproba maxprobability")
ID, SERIES, TIME, STEP, CUTOFF = map(_names, ("id", "series", "time", "step", "cutoff"))
SPLIT, FOLD, MODEL, QUERY = map(_names, ("split", "fold", "model", "query"))
_LOOSE_WORDS = _loose("words", "actual", "predicted", "probability", "confidence")
_LOOSE_NAMES = _loose("names", "actual", "predicted", "score")
_USUAL_WORDS = (ACTUAL_WORDS | PREDICTED_WORDS | PROBABILITY_WORDS) - _LOOSE_WORDS
# From the longest to the shortest.
CALENDAR = ("year", "yearmonth", "yyyymm", "yearweek", "quarter", "month", "week", "day", "hour")

_EVERY_WORD = sorted({word for role in _VOCABULARY["words"] for word in _entries("words", role)}, key=len, reverse=True)
# Vietnamese puts spaces within its words, and Chinese none between them.
_SPACED = re.compile(rf"\b({'|'.join(word for word in _EVERY_WORD if ' ' in word)})\b")
_UNSPACED = re.compile("|".join(word for word in _EVERY_WORD if not word.isascii()))


@lru_cache(maxsize=1 << 15)
def words(name: str) -> tuple[str, ...]:
    spaced = _folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name)))
    spaced = " ".join(re.findall(r"[^\W_]+", _UNSPACED.sub(r" \g<0> ", spaced)))
    found = _SPACED.sub(lambda word: word[0].replace(" ", ""), spaced).split()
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
    # The id of a class is a label, and that of a prediction is not.
    said = without(name, CODING_WORDS) if {"class", "label"} & set(said) else said
    rest = tuple(word for word in said if word not in marks)
    is_other = not (_OTHER_WORDS | PROBABILITY_WORDS | ACTUAL_WORDS | PREDICTED_WORDS).isdisjoint(rest)
    return None if len(rest) == len(said) or is_other else topic(rest)


def without(name: str, marks: frozenset[str]) -> tuple[str, ...]:
    return tuple(word for word in words(name) if word not in marks)


def topic(said: Iterable[str]) -> tuple[str, ...]:
    return tuple(word for word in said if word not in _FILLER)


def stem(name: str) -> tuple[str, ...]:
    """What the columns of one model share: ('lr',) for lr_pred and Prob_LR, () for pred_mean."""
    return topic(without(name, PREDICTED_WORDS | SCORE_WORDS | {"mean", "median", "point"}))


def quantity(name: str) -> tuple[str, ...]:
    """What is predicted, whichever model did it: ('price',) for price_pred_xgb, () for xgb_pred and pred_v2."""
    rest = (word for word in stem(name) if word not in _MODEL_WORDS)
    return tuple(word for word in rest if not re.fullmatch(r"[a-z]|(v|m|model)?\d+", word))


def is_algorithm(name: str) -> bool:
    """Whether a column's name or a cell names a kind of model, as Random Forest, XGBoost and resnet50 do."""
    said = (*words(name), squash(name), *re.findall("[a-z]+", name.lower()))
    return not _ALGORITHM_WORDS.isdisjoint(said) and _OTHER_WORDS.isdisjoint(said) and squash(name) not in MODEL


def is_output(name: str) -> bool:
    """Whether the name is that of a prediction, a score or a bound."""
    said = {word for word in words(name) if not word.isdigit()}
    if said & (_ERROR_WORDS | (_ASIDE_WORDS - SCORE_WORDS - {"raw"})):
        return False
    return is_bound(name) or bool(said & (PREDICTED_WORDS | PROBABILITY_WORDS)) or squash(name) in SCORE | CONFIDENCE


def is_loose(name: str) -> bool:
    """Whether only a word that features have too gives this column a role, as in `oof`, `ist` and `model_score`."""
    said = words(name)
    return _USUAL_WORDS.isdisjoint(said) and (squash(name) in _LOOSE_NAMES or not _LOOSE_WORDS.isdisjoint(said))


def is_error(name: str) -> bool:
    said = set(words(name))
    return bool(said & _ERROR_WORDS) and said <= _ERROR_WORDS | _ERROR_FILLER | _MODEL_WORDS


def is_bound(name: str) -> bool:
    said = {word for word in words(name) if not word.isdigit()}
    return said <= _SPREAD_WORDS | _FILLER | _MODEL_WORDS and not said.isdisjoint({"lower", "upper", "ci", "bound"})


def is_probability(name: str) -> bool:
    return not PROBABILITY_WORDS.isdisjoint(words(name))


def is_rank(name: str) -> bool:
    """Whether the name says that this score is no probability."""
    return not _RANK_WORDS.isdisjoint(words(name)) and not is_probability(name)


def is_identifier(name: str) -> bool:
    return not _ID_WORDS.isdisjoint(words(name)[-1:])


def is_about_results(name: str) -> bool:
    """Whether the name is that of an outcome, a prediction or an error."""
    is_predicted = not (PREDICTED_WORDS | PROBABILITY_WORDS).isdisjoint(words(name))
    return is_error(name) or is_predicted or subject(name, ACTUAL_WORDS) == ()


def header_likeness(cells: Iterable[str], options: Options) -> int:
    """How many different cells are names that a header would have."""
    chosen = [*options.actual_columns, options.id, options.time, *(options.predicted or ()), *(options.score or ())]
    known = {*map(squash, filter(None, chosen)), *PLAIN_ACTUAL, *SCORE, *ID, *SERIES, *TIME}
    marks = ACTUAL_WORDS | PREDICTED_WORDS | PROBABILITY_WORDS
    short = {cell.strip() for cell in cells if len(cell) < 60 and squash(cell) not in ("true", "real")}
    return sum(squash(cell) in known or not marks.isdisjoint(words(cell)) for cell in short)


def calendar_unit(name: str) -> str:
    """'week' for week_no and iso_week."""
    return "".join(without(name, _set("no nr num number id idx index iso fiscal calendar")))


def is_about_time(name: str) -> bool:
    said = set(words(name))
    return bool(said & _DATE_WORDS) and not said & {"birth", "start", "end", "signup"}


def is_within_time(name: str) -> bool:
    """Whether the name is that of an hour, a weekday or a horizon."""
    return not (_WITHIN_WORDS | _DATE_WORDS).isdisjoint(words(name))
