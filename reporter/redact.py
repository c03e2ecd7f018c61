"""Keeps credentials and personal values out of records, tags, errors and logs."""

import os
import re
from collections.abc import Mapping

MASK = "***"
# Polars reads these two as well.
EMAIL = r"[\w.+'-]{1,64}@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}"
PERSONAL_NUMBER = (
    r"\+\d[\d ()-]{7,17}\d|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}|0\d{2,4}[ .-]?\d{3}[ .-]?\d{3,4}"  # telephones
    r"|\d{3}-\d\d-\d{4}|\d{3}\.\d{3}\.\d{3}-\d\d"  # identity numbers
    r"|\d{4}(?:[ -]\d{4}){2,3}|[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){3,7}(?: ?[A-Z\d]{1,3})?"  # cards and accounts
    r"|(?:\d{1,3}\.){3}\d{1,3}|(?:[\da-fA-F]{0,4}:){4,7}[\da-fA-F]{1,4}"  # network addresses
)

_SECRET_WORD = re.compile(
    r"pass(word|wd|phrase)|secret|credential|(api|access|private|account|license|licence)key|(auth|access|api)token"
    r"|^(pwd|pw|auth|authorization|bearer|cookie|sas|sig|signature|pat|creds|webhook)$|.token$"
)
# In machine learning, most keys, passes and tokens unlock nothing.
_HARMLESS = {
    "key": {"sort", "primary", "foreign", "join", "group", "partition", "id", "label", "target", "input", "output",
            "feature", "metric", "rng", "prng", "random", "cache", "text", "column", "series", "time", "index"},
    "pass": {"forward", "backward", "low", "high", "band", "single", "multi", "first", "second", "one", "two", "per"},
    "token": {"bos", "eos", "pad", "unk", "sep", "cls", "mask", "start", "end", "stop", "special", "max", "min", "per"},
}  # fmt: skip
_HARMLESS_AFTER = {"id", "ids", "dim", "size", "length", "count", "type", "column", "col", "pattern", "heads", "layers"}

# A password may hold any character, but in a web address digits and a slash after the colon are a port and a path.
_USER_INFO = re.compile(
    r"(?:(?<=http)|(?<=https))://[^\s/:@]*:(?!\d+/)\S{0,500}@"
    r"|(?<!http)(?<!https)://[^\s/:@]*:\S{0,500}@"
    r"|(?<!abfss)(?<!wasbs)://[^\s/?#]*@"
)
_NAME = re.compile(r"""(?<![\w.-])([\w.-]+)(?:\\?["'])?\s*[=:]\s*(?!//)|--([\w-]+)\s+""")
_VALUE = re.compile(r""""[^"]*"|'[^']*'|\{[^}]*\}|(?:(?:Bearer|Basic)\s+)?[^\s&;]+""")
_KNOWN_SHAPE = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*"
    r"|\b(?:A[KS]IA[A-Z0-9]{16}|AIza[\w-]{35}|dapi[0-9a-f]{32}|(?:gh[pousr]|hf)_[A-Za-z0-9]{20,}|github_pat_\w{20,}"
    r"|(?:glpat|xox[a-z]|sk)-(?!learn)[\w-]{20,}|eyJ[\w-]{8,}\.[\w-]+\.[\w-]*)"
    r"|(?<=Bearer )[\w.~+/=-]{8,}|(?<=hooks\.slack\.com/services/)\S+"
)
_SETTINGS = ("MLFLOW_TRACKING_PASSWORD", "MLFLOW_TRACKING_TOKEN", "DATABRICKS_TOKEN", "AWS_SECRET_ACCESS_KEY")


def names_a_secret(name: str) -> bool:
    words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", name).lower())
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        if word in _HARMLESS:
            if before not in _HARMLESS[word] and after not in _HARMLESS_AFTER and after != "value":
                return True
        elif _SECRET_WORD.search(word):
            return True
    return False


def mask(text: str) -> str:
    """The text without a URI's user and password, the value after a secret's name, or a token of a known shape."""
    text = _KNOWN_SHAPE.sub(MASK, _USER_INFO.sub(f"://{MASK}@", text))
    kept, end = [], 0
    for name in _NAME.finditer(text):
        if name.start() >= end and names_a_secret(name[1] or name[2]) and (value := _VALUE.match(text, name.end())):
            kept += [text[end : name.end()], MASK]
            end = value.end()
    return "".join([*kept, text[end:]])


def mask_message(text: str) -> str:
    """Also hides this process's own credentials, which a server's reply may repeat."""
    for name in _SETTINGS:
        if len(secret := os.environ.get(name, "")) >= 6:
            text = text.replace(secret, MASK)
    return mask(text)


def mask_cells(text: str) -> str:
    """An error for others to read, without the cell that it quotes or any other value that looks personal."""
    text = re.sub(r"""(, row [\d,]+: )('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""", rf"\1{MASK}", text)
    return re.sub(rf"{EMAIL}|(?<=')(?:{PERSONAL_NUMBER}|\d{{9,}})(?=')", MASK, text)


def mask_emails(text: str) -> str:
    """But not the container@account of an Azure address."""
    return re.sub(rf"(?<![\w.+'-])(?<!://){EMAIL}", MASK, text)


def mask_home(path: str) -> str:
    """A home folder is named after its owner."""
    return re.sub(r"(?i)^((?:file:/*)?(?:[a-z]:)?[/\\](?:home|users)[/\\])[^/\\]+", rf"\1{MASK}", path)


def mask_parameters(parameters: Mapping[str, str]) -> dict[str, str]:
    return {
        name: MASK if names_a_secret(name) and value not in ("", "None", "True", "False") else mask_emails(mask(value))
        for name, value in sorted(parameters.items())
    }


def without_credentials(uri: str) -> str:
    """The same address whoever signs in to it."""
    return mask(uri).replace(f"://{MASK}@", "://")
