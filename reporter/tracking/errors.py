"""Turns what MLflow and its libraries raise into a cause and a cure."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from reporter.errors import InputError, ReporterError, ServiceError
from reporter.i18n.text import strip_controls
from reporter.redact import mask_message, without_credentials

_LIBRARIES = {"mlflow", "requests", "urllib3", "sqlalchemy", "sqlite3", "botocore", "boto3", "azure", "google"}
_LIBRARIES |= {"azureml", "databricks", "sagemaker_mlflow"}
_LONGEST_DETAIL = 400


class RefusedError(ServiceError):
    """The store denies access: trying again changes nothing."""


class UnreachableError(ServiceError):
    """The server is down, so that no other call would fare better."""


class NoArtifactError(InputError):
    """Nothing among a run's artifacts holds predictions."""


@contextmanager
def explained(where: str, *also: type[Exception]) -> Iterator[None]:
    """Failures of the store at `where` become this package's errors, without credentials."""
    try:
        yield
    except ReporterError:
        raise
    except Exception as error:
        if isinstance(error, ImportError) and error.name == "sqlalchemy.pool":
            raise ServiceError(
                f"This MLflow is too old to open {without_credentials(where)} with this SQLAlchemy. "
                "Run: pip install 'sqlalchemy<2.1', or upgrade MLflow."
            ) from None
        if not isinstance(error, also) and type(error).__module__.partition(".")[0] not in _LIBRARIES:
            raise
        raise explain(error, where) from None


@contextmanager
def if_missing(message: str) -> Iterator[None]:
    """Say what was asked for, where MLflow answers that it does not exist."""
    try:
        yield
    except Exception as error:
        if getattr(error, "error_code", None) in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            raise InputError(message) from None
        raise


def explain(error: Exception, where: str) -> ReporterError:
    place, code = without_credentials(where), getattr(error, "error_code", "")
    text = mask_message(" ".join(str(error).split()))
    status = re.search(r"error code (\d{3}) |\b(\d{3}) (?:Client Error|Server Error|error responses)", text)
    number = int(status[1] or status[2]) if status else None
    if number == 401 or code in ("UNAUTHENTICATED", "CUSTOMER_UNAUTHORIZED"):
        cure = "Set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN."
        if where.startswith(("arn:", "azureml:", "databricks")):
            cure = "Sign in to the platform again."
        return RefusedError(f"{place} did not accept the credentials (401). {cure}")
    if "Invalid Host header" in text:
        return RefusedError(
            f"{place} rejects this host name (403). "
            "Use a name that the server accepts, or add this one to its --allowed-hosts."
        )
    if number == 403 or code == "PERMISSION_DENIED" or re.search(r"AccessDenied|\(403\)", text):
        return RefusedError(f"{place} denied permission (403). Ask for access; with read access alone, use --no-log.")
    if isinstance(error, PermissionError) or re.search(r"readonly database|Read-only file system", text):
        return RefusedError(f"{place} is read-only or closed to this user. Ask for access, or use --no-log.")
    if number is not None and (number == 429 or number >= 500):
        return ServiceError(f"{place} keeps answering with HTTP {number}. Check the server, and try again.")
    if re.search(
        r"timed out|Connection (refused|reset|aborted|broken)|Failed to (establish|resolve)|not connect", text
    ):
        return unreachable(where)
    detail = text if len(text) <= _LONGEST_DETAIL else f"{text[:_LONGEST_DETAIL]}…"
    if number == 404 or "not in a valid JSON format" in text:
        return ServiceError(f"{place} does not answer as an MLflow server does. Check --tracking-uri. ({detail})")
    kind = InputError if code in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE") else ServiceError
    return kind(f"MLflow failed at {place}: {detail}")


def unreachable(where: str, sign: str = "") -> UnreachableError:
    cure = "Check that the server is running and the address is right."
    return UnreachableError(f"Cannot reach {without_credentials(where)}. {cure} {sign}".strip())


def reason(error: BaseException) -> str:
    """An error as a tag or a log may hold it."""
    text = str(error) if isinstance(error, ReporterError) else f"{type(error).__name__}: {error}"
    return strip_controls(mask_message(text))[:1000]
