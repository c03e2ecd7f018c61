"""How long an approval holds. Days are in UTC, and the last one counts."""

from datetime import UTC, date, datetime, timedelta

from reporter.errors import InputError
from reporter.signoff.statement import Statement

NOTICE = timedelta(days=30)


def now() -> datetime:
    return datetime.now(UTC)


def chosen_expiry(given: date | str | None, valid_days: int | None) -> date | None:
    """The last day of an approval that is signed today."""
    today = now().date()
    latest = today + timedelta(valid_days) if valid_days else None
    if given is None:
        return latest
    try:
        day = date.fromisoformat(given if isinstance(given, str) else given.strftime("%Y-%m-%d"))
    except (ValueError, AttributeError):
        raise InputError(f"--expires takes a date such as {today + timedelta(365)}, not {given!r}.") from None
    if day < today:
        raise InputError(f"--expires {day} is in the past. Give the last day on which the approval holds.")
    if latest and day > latest:
        raise InputError(f"The policy's valid_days is {valid_days}, so --expires can be {latest} at the latest.")
    return day


def last_day(statement: Statement, valid_days: int | None) -> date | None:
    """The verifier's `valid_days` hold whatever the statement says. Raises ValueError where they cannot be counted."""
    if valid_days is None:
        return statement.expires
    signed = date.fromisoformat(statement.time[:10])
    if signed > now().date() + timedelta(1):
        raise ValueError
    return min(statement.expires or date.max, signed + timedelta(valid_days))
