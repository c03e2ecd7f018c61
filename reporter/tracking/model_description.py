"""A model's flavours, signature and libraries, from two of its text files. The model is not loaded."""

import json
import re
from typing import Any

import yaml
from mlflow import MlflowClient

from reporter.errors import InputError
from reporter.record.tracked import ModelDescription
from reporter.tracking.model_files import read_small_files
from reporter.tracking.uris import Target

MOST_COLUMNS = 40
MOST_LIBRARIES = 300
# A line of any other form may be an address with a password.
_PINNED = re.compile(r"^([A-Za-z0-9][\w.-]*)(?:\[[\w,-]*\])?==([\w.!+]+)", re.MULTILINE)


def describe_model(client: MlflowClient, target: Target) -> ModelDescription | None:
    files = read_small_files(client, target, ("MLmodel", "requirements.txt"))
    if "MLmodel" not in files:
        return None
    try:
        return _described(yaml.load(files["MLmodel"], yaml.BaseLoader), files.get("requirements.txt", b""))
    except (yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError, RecursionError):
        raise InputError(f"The MLmodel file of {target} is not as MLflow writes it.") from None


def _described(model: dict[str, Any], requirements: bytes) -> ModelDescription:
    """BaseLoader gives only texts, lists and mappings, so that Python 3.10 is not 3.1."""
    flavours, signature = model["flavors"], model.get("signature")
    inputs, outputs = (
        _columns(signature.get(side, "null")) if isinstance(signature, dict) else [] for side in ("inputs", "outputs")
    )
    pinned = _PINNED.findall(requirements.decode(errors="replace"))
    libraries = {re.sub(r"[_.]", "-", name.lower()): version for name, version in pinned[:MOST_LIBRARIES]}
    if isinstance(python := flavours.get("python_function", {}).get("python_version"), str):
        libraries["python"] = python
    return ModelDescription(
        flavours=sorted(flavours.keys() - {"python_function"} or flavours),
        inputs=inputs[:MOST_COLUMNS],
        input_count=len(inputs),
        outputs=outputs[:MOST_COLUMNS],
        output_count=len(outputs),
        libraries=dict(sorted(libraries.items())),
    )


def _columns(schema: str) -> list[str]:
    described = []
    for column in json.loads(schema) or []:
        tensor = column.get("tensor-spec")
        kind = f"{tensor['dtype']} {tensor['shape']}" if tensor else column["type"]
        described.append(f"{column['name']}: {kind}" if column.get("name") is not None else str(kind))
    return described
