"""The tables that go with the predictions, of actuals and of history, and the keys that join them."""

from typing import Any, Literal

from reporter.data import column_names as names
from reporter.data.engine.table import is_internal
from reporter.data.io.files import OpenedTable
from reporter.data.parse.values import format_list
from reporter.data.schema.draft import Draft, start_draft
from reporter.data.schema.keys import detect_keys
from reporter.data.schema.schema import JOINED_ROLES, Role, TableSchema, match_column
from reporter.data.schema.target import actual_candidates
from reporter.errors import InputError
from reporter.options import Options

_SHARED_ROLES: tuple[Role, ...] = ("actual", "id", "series", "time")


def joined_choices(options: Options, main: OpenedTable, actuals: OpenedTable) -> dict[str, str]:
    """Roles whose chosen column is in the table of actuals alone."""
    chosen = {role: name for role in JOINED_ROLES if (name := getattr(options, role))}
    absent = {role: name for role, name in chosen.items() if not match_column(name, main.sample.columns)}
    return {role: name for role, name in absent.items() if match_column(name, actuals.sample.columns)}


def assign_companion_columns(
    opened: OpenedTable,
    main: TableSchema,
    stored: Options,
    option: Literal["actuals", "history"],
    joined: dict[str, str] | None = None,
) -> Draft:
    """The draft of a table of actuals or of history, whose columns are named as the predictions', or as is usual."""
    options, columns = main.options, opened.sample.columns
    wanted = {"actual": main.target.actual or "".join(options.actual_columns), **main.keys}
    shared = {role: match_column(wanted.get(role) or "", columns) for role in _SHARED_ROLES}
    keep = {name: getattr(options, name) for name in ("decimal", "date_order")}
    given: dict[str, Any] = {
        role: name or getattr(stored, role) for role, name in shared.items() if name or getattr(stored, role)
    }
    if len(main.series_columns) > 1 and any(match_column(name, columns) for name in main.series_columns):
        given["series"] = main.series_columns
    off = {role: "" for role in ("series", "time") if getattr(options, role) == ""}
    task = {"task": "forecast"} if option == "history" or "time" in main.keys else {}
    off |= dict.fromkeys(("cutoff", "fold"), "")
    if option == "history" or options.split is not None or "split" in main.keys:
        off["split"] = ""
    draft = start_draft(opened, Options.of({**keep, **given, **off, **task, **(joined or {})}))
    detect_keys(draft)
    if draft.columns.get("split") in main.sample.columns:
        del draft.columns["split"]
    if "actual" not in draft.columns:
        predictions = [model.predicted for model in main.target.models if model.predicted]
        unshared = [name for name in draft.free() if name not in main.sample.columns]
        found = actual_candidates(draft, predictions) or (unshared if len(unshared) == 1 else [])
        if len(found) != 1:
            present = format_list(found or (name for name in columns if not is_internal(name)), 20)
            raise InputError(
                f"Cannot tell which column of {draft.name} (--{option}) holds the actual values, among {present}. "
                "Name it with --actual, or call it y_true."
            )
        draft.columns["actual"] = found[0]
    draft.refuse_twins()
    return draft


def choose_join_keys(main: Draft, actuals: Draft) -> tuple[Role, ...]:
    """The keys by which actuals are matched to predictions. An identifier that both have becomes their id."""
    if not ("id" in main.columns and "id" in actuals.columns):
        shared = [name for name in main.free() if names.is_identifier(name) and name in actuals.sample.columns]
        if len(shared) == 1 and not main.chosen("id") and "time" not in actuals.columns:
            main.columns["id"] = actuals.columns["id"] = shared[0]
    both = main.columns.keys() & actuals.columns.keys()
    same_id = "id" in both and (
        main.chosen("id") or names.squash(main.columns["id"]) == names.squash(actuals.columns["id"])
    )
    is_panel = {"series", "time"} <= both
    if same_id and (main.chosen("id") or not is_panel):
        return ("id",)
    if "time" in both and not main.chosen("id") and (is_panel or "series" not in main.columns):
        return ("series", "time") if is_panel else ("time",)
    raise InputError(
        f"{main.name} and {actuals.name} have no key in common. Give both the same column of row names and say "
        "--id COLUMN, or the same --series and --time columns."
    )
