"""Recognises columns that may identify people or hold free text, by their names and their values."""

import hashlib
import logging
import re
from collections.abc import Collection

import numpy as np
import polars as pl

from reporter.data import column_names as names
from reporter.data.parse.dates import holds_dates
from reporter.data.parse.numbers import numeric_share
from reporter.data.parse.values import as_key, format_flag, format_list, is_text, tidy
from reporter.options import OPTIONS, Options
from reporter.record.data_summary import Skipped
from reporter.redact import EMAIL, PERSONAL_NUMBER

log = logging.getLogger(__name__)


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# How a name ends, without its spacing or accents.
_IDENTIFYING = _set(
    "email emailaddress mail firstname lastname middlename givenname familyname maidenname surname fullname nickname "
    "username login address addressline ip ssn socialsecurity passport nationalid taxid idcard "
    "iban creditcard mrn dob birthdate dateofbirth birthday licenseplate imei password hoten hovaten cccd cmnd diachi "
    "ngaysinh dni nif curp cpf nik aadhaar apellido apellidos correo direccion endereco sobrenome prenom adresse "
    "vorname nachname alamat 姓名 邮箱 地址 身份证 身份证号"
)
# These identify only as long numbers: a `phone` may be a make, and a `card` a kind.
_NUMBERED = _set(
    "phone telephone tel mobile cell fax msisdn card account license licence identity sdt dienthoai telefono telefone "
    "telefon telepon 电话 手机 手机号"
)
_PEOPLE = _set(
    "customer cust client patient user member employee person student applicant borrower passenger driver agent doctor "
    "physician owner author contact manager subscriber holder cardholder guest visitor buyer recipient sender rep "
    "citizen resident participant respondent cliente paciente usuario kunde khachhang"
)
_NAMES = _set("name nombre nome nom nama ten")
_TELLING = _IDENTIFYING | _NUMBERED | _PEOPLE | _NAMES
_PROSE = _set("comment comments note notes remark remarks description text message review feedback body transcript")
_SUFFIXES = _set("id uuid number no nr num code key hash str 1 2")
# A name with one of these is about an amount or a fact.
_MEASURES = _set("has is n count per days years months at since same valid verified")
_AMOUNTS = _set(
    "amount amt price cost value revenue sales income salary balance total sum volume cap budget gdp pop population "
    "size bytes views area time timestamp ts date at ms ns"
)
_GIVEN_NAMES = _set(
    "aaron abdul adam adrian ahmed aisha alan albert alberto alejandro alex alexander alice ali amanda amit amy ana "
    "andre andrea andreas andrew andy angela ann anna anne anthony antonio arthur ashley barbara barry ben benjamin "
    "bernard betty bill billy bob bobby brad brandon brenda brian bruce camille carl carlos carmen carol caroline "
    "catherine charles charlie chris christian christine christopher claire claudia craig cynthia dan daniel danny "
    "dave david deborah dennis derek diana diane diego dmitri don donald donna dorothy doug douglas ed eddie eduardo "
    "edward elena elizabeth ellen emily emma eric eva fatima felix fernando francesco francis francisco francois frank "
    "fred frederick gabriel gary george gerald giovanni giuseppe greg gregory hannah hans harold harry hassan heather "
    "helen henry hiroshi howard hugo ian ibrahim igor isabel ivan jack jacob jacques jake james jan jane janet jason "
    "javier jean jeff jeffrey jennifer jeremy jerry jessica jim jimmy joan joao joe johann john johnny jon jonathan "
    "jorge jose joseph josh joshua juan judith julia julian julie justin karen karl kate katherine kathleen keith ken "
    "kenneth kevin kimberly klaus kyle larry laura lauren leo leonard linda lisa louis louise luca lucas lucy luis "
    "luke manuel marc marco margaret maria marie mario mark marta martha martin mary matt matthew megan melissa "
    "michael michel michelle miguel mike mohamed mohammed muhammad nancy natalia nathan neil nicholas nick nicolas "
    "nicole olga oliver olivia omar oscar pablo pamela patricia patrick paul paula pedro pete peter phil philip pierre "
    "priya rachel rafael rahul raj ralph randy ray raymond rebecca ricardo richard rick rob robert roberto roger ron "
    "ronald roy ruth ryan sam samantha samuel sandra sara sarah scott sean sergei sergio sharon simon sofia sophie "
    "stefan stephanie stephen steve steven susan ted teresa terry thomas tim timothy todd tom tony tyler victor "
    "vincent walter wei william willie wolfgang yuki yusuf"
)
_SURNAMES = _set(
    "li wang zhang liu chen kim lee nguyen tran le pham hoang huynh vu smith johnson williams brown jones miller davis "
    "wilson taylor garcia martinez lopez rodriguez hernandez gonzalez silva santos muller schmidt rossi singh kumar "
    "patel khan sato tanaka"
)
_STREET = (
    r"(?i)^\d+\w?,? (.+ (st|street|rd|road|ave|avenue|dr|drive|ln|lane|blvd|way|ct|court|pl|place)\b|(rue|đường|phố) )"
    r"|^(calle|rua|avenida|jalan|jl\.) .+\d|(straße|strasse|str\.) \d"
)
_PSEUDONYM = r"^anon-[0-9a-f]{16}$"
# More values than a set of categories usually has.
_MANY = 12
_SAMPLED = 1_000
# A smaller number is personal only by its column's name.
_SHORTEST_NUMBER = 10**7


def sensitivity(values: pl.Series) -> Skipped | None:
    """Why the column is not to be searched or stored unless it is asked for."""
    if values.dtype.is_nested() or values.dtype == pl.Binary:
        return "unsupported" if any(kind in str(values.dtype) for kind in ("String", "Binary", "Categorical")) else None
    present = values.drop_nulls()
    if values.dtype == pl.Boolean or present.is_empty():
        return None
    if is_text(values) and _has_address(present.cast(pl.String)):
        return "personal"
    sample = present.sample(_SAMPLED, seed=0) if len(present) > _SAMPLED else present
    if not sample.dtype.is_temporal():
        numbers = (sample.cast(pl.String) if is_text(sample) else sample).cast(pl.Float64, strict=False).to_numpy()
        numbers = numbers[np.isfinite(numbers)]
        if len(numbers) > 0.9 * len(sample) or not is_text(sample):
            # Most columns end here, which keeps a wide table quick.
            if not len(numbers) or np.any(numbers % 1):
                return None
            if np.abs(numbers).max() < _SHORTEST_NUMBER:
                return "personal" if _named_as_personal(values.name, pl.Series(numbers.astype(int))) else None
            # Whole numbers are often written as floats where one is missing: 123.0, 1.23E2 or, below, 123,0.
            if sample.dtype.is_float() or _share(sample.cast(pl.String).str.contains(".", literal=True)) > 0.5:
                sample = pl.Series([f"{each:.0f}" for each in numbers])
    text = tidy(sample).drop_nulls().str.replace(r"^([0-9]{8,}),0+$", "${1}")
    if text.is_empty():
        return None
    if _named_as_personal(values.name, text) or _looks_personal(values.name, text.unique()):
        return "personal"
    return _kind_of_text(values.name, text) if is_text(values) else None


def is_opaque_key(values: pl.Series) -> bool:
    """Whether this is a key such as customer_id, which names a person only to those who hold the other table."""
    if are_pseudonyms(values):
        return True
    said, text = names.words(values.name), tidy(values.drop_nulls().head(_SAMPLED))
    is_key = said[-1:] == ("id",) and (len(said) == 1 or not _ends_with(said, _IDENTIFYING))
    is_key |= _ends_with(said, _PEOPLE) and text.str.contains(r"\d").all()
    return is_key and not text.str.contains(rf"{EMAIL}|\s|^(?:{PERSONAL_NUMBER})$").any()


def are_pseudonyms(values: pl.Series) -> bool:
    return values.dtype == pl.String and bool(re.match(_PSEUDONYM, "".join(values.drop_nulls().head(1))))


def pseudonyms(values: pl.Series) -> pl.Series:
    """The same in every table and run, so that a history and a champion still match."""
    keys = as_key(values)
    known = keys.drop_nulls().unique()
    made = [f"anon-{hashlib.sha256(key.encode()).hexdigest()[:16]}" for key in known]
    return keys.replace_strict(known, made, default=None, return_dtype=pl.String).alias(values.name)


def declared_columns(options: Options) -> set[str]:
    """The columns that the options name, each without its case or spacing."""
    named: list[str] = []
    for name, value in options.given().items():
        if "COLUMN" in OPTIONS[name].placeholder:
            named += value.values() if isinstance(value, dict) else value if isinstance(value, tuple) else [str(value)]
    return set(map(names.squash, named))


def warn_of(left_out: Collection[str], fate: str) -> None:
    if left_out:
        first = next(iter(left_out))
        log.warning(
            "%s, as they may identify people or hold free text: %s. To keep one, add %s (in Python, keep=%r).",
            *(fate, format_list(left_out, 20), format_flag("--keep", first), first),
        )


def _has_address(text: pl.Series) -> bool:
    marked = text.filter(text.str.contains("@", literal=True))
    # The pattern is slow to compile, even for no values.
    return not marked.is_empty() and marked.str.contains(EMAIL).any()


def _plain(text: pl.Series) -> pl.Series:
    return text.str.to_lowercase().str.normalize("NFD").str.replace_all(r"\p{Mn}", "").str.replace_all("đ", "d")


def _ends_with(said: tuple[str, ...], endings: frozenset[str]) -> bool:
    return any("".join(said[at:]) in endings for at in range(len(said)))


def _named_as_personal(name: str, values: pl.Series) -> bool:
    said = stem = names.words(name)
    while stem and stem[-1] in _SUFFIXES:
        stem = stem[:-1]
    is_joined = bool(stem) and stem[-1].removesuffix("id") in _PEOPLE and stem[-1] not in _PEOPLE
    if not (is_joined or _ends_with(said, _IDENTIFYING) or _ends_with(stem, _TELLING)):
        return False
    text = values.cast(pl.String)
    distinct = text.n_unique()
    if not _MEASURES.isdisjoint(said) or (distinct <= 2 < len(text) / 2):
        return False
    if _ends_with(stem, _NUMBERED):
        return _share(text.str.count_matches(r"\d") >= 6) > 0.5 and (stem != said or "account" not in said)
    # Small numbers are amounts, such as the years at an address.
    is_amount = _share(text.str.contains(r"^\d{1,3}$")) > 0.9
    if _ends_with(said, _IDENTIFYING) or _ends_with(stem, _IDENTIFYING):
        return not is_amount
    if stem and stem[-1] in _NAMES:
        return _ends_with(stem[:-1], _PEOPLE) or (len(stem) == 1 and distinct > min(_MANY, len(text) / 2))
    is_key = is_joined or (_ends_with(stem, _PEOPLE) and (stem != said or not is_amount))
    return is_key and distinct > min(_MANY, len(text) / 2)


def _looks_personal(name: str, distinct: pl.Series) -> bool:
    # The patterns are slow to compile, and most categories have no digits, or are codes such as store_12.
    if not distinct.str.contains(r"[\d:]").any() or distinct.str.contains(r"^[A-Za-z]{3}[^ :]*$").all():
        return _are_names(distinct)
    if "version" not in names.words(name) and _share(distinct.str.contains(f"^(?:{PERSONAL_NUMBER})$")) > 0.3:
        return True
    if _share(distinct.str.contains(r"^\d{8,19}$")) > 0.9 and _AMOUNTS.isdisjoint(names.words(name)):
        # Identity numbers have one length. Amounts vary in it or are round, and times since 1970 start alike.
        lengths = distinct.str.len_bytes()
        usual = lengths.mode().max()
        is_time = _share(distinct.str.contains(r"^(1[0-9]\d{8}(\d{3})*|(19|20)\d\d[01]\d[0-3]\d(\d\d)+)$")) == 1
        is_round = _share(distinct.str.ends_with("00")) > 0.5
        return usual != 8 and len(distinct) > 2 and _share(lengths == usual) > 0.85 and not (is_time or is_round)
    return _share(distinct.str.contains(_STREET)) > 0.3 or _are_names(distinct)


def _are_names(distinct: pl.Series) -> bool:
    """Whether many start with a common name, as "Ana Quist" and "Quist, Dr Ana" do, or end with a common surname."""
    text, many = _plain(distinct), max(2, len(distinct) / 5)
    first = text.str.extract(r"^(?:.*, )?(?:(?:mr|mrs|ms|miss|dr)\.? )?(\p{L}+)").is_in(list(_GIVEN_NAMES))
    # Alone, a surname is as often a county or a make.
    family = text.str.contains(rf"^({'|'.join(_SURNAMES)}),? | ({'|'.join(_SURNAMES)})$")
    found, shape = distinct.filter(first | family), r"^\p{L}[\p{L}.'’-]*(,?[ _.]\p{L}[\p{L}.'’-]*){0,4}$"
    return len(found) > many and int(found.str.contains(shape).sum()) > many


def _kind_of_text(name: str, text: pl.Series) -> Skipped | None:
    distinct, spaces = text.n_unique(), np.mean(text.str.count_matches(" ").to_numpy())
    is_varied = distinct > max(_MANY, len(text) / 10)
    is_prose = _ends_with(names.words(name), _PROSE) and spaces >= 2
    if is_prose or spaces > (3 if is_varied else 9) or np.max(text.str.len_chars().to_numpy()) > 200:
        return "free-text"
    is_unique = distinct > max(_MANY, len(text) / 2)
    return "id-like" if is_unique and numeric_share(text) < 0.95 and not holds_dates(text) else None


def _share(found: pl.Series) -> float:
    return int(found.sum()) / len(found)
