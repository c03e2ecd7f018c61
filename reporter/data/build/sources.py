"""From sources to one typed table: roles, types and joins."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import msgspec

from reporter.data import limits
from reporter.data.build.joins import aligned, companion_roles, join_roles, joined_choices, with_actuals
from reporter.data.engine.table import ACTUAL, BENCHMARK, PART, WEIGHT, Table, distinct_names
from reporter.data.io.files import Opened, open_table
from reporter.data.parse.labels import Classes, LabelColumn, gather_classes
from reporter.data.parse.splits import TEST, TRAINING, with_joined_split
from reporter.data.schema.casting import Parser
from reporter.data.schema.infer import assign_roles, no_predictions
from reporter.data.schema.probabilities import find_scores
from reporter.data.schema.schema import ModelColumns, Roles, applicable, inherited
from reporter.data.schema.task import is_classification, treat_fractions_as_scores
from reporter.errors import InputError
from reporter.options import Options
from reporter.source import Source


@dataclass(frozen=True)
class ModelInput:
    """A model, and the table it came from."""

    name: str
    output: ModelColumns
    parser: Parser

    @property
    def columns(self) -> list[str]:
        return [self.parser.column(name) for name in distinct_names([self.output.predicted, *self.output.numbers()])]


@dataclass
class JoinedSources:
    """The main source gives the weights, slices and other columns that are not a model's."""

    main: Parser
    parsers: list[Parser]
    entrants: list[ModelInput] = field(default_factory=list)
    # The table of actuals, where they are joined from one, and the roles that join it.
    actuals: Parser | None = None
    join_keys: list[str] = field(default_factory=list)
    classes: Classes | None = None
    unused_actuals: int = 0
    other_split: int = 0
    aligned_by: Literal["key", "position"] | None = None


def open_source(source: Source, options: Options, several: bool = False) -> Opened:
    """In messages, one of several tables goes by its model's name too."""
    name = source.file or "the table"
    if several and source.file != source.origin.name:
        name = f"{name} of {source.origin.name}"
    return open_table(source.table, options, name)


def assemble(
    sources: Sequence[Source],
    opened: Sequence[Opened],
    options: Options,
    actuals: tuple[Source, Opened] | None,
    *,
    comparing: bool,
) -> JoinedSources:
    main_at = 0 if comparing else len(sources) - 1
    parsers = []
    joined = joined_choices(options, opened[main_at], actuals[1]) if actuals else {}
    for at, (source, table) in enumerate(zip(sources, opened, strict=True)):
        own = options if at == main_at else applicable(options, table.sample.columns)
        several = comparing and (len(sources) == 1 or bool(own.predicted or own.score))
        stored = inherited(own, source.stored)
        own = msgspec.structs.replace(own.over(stored), **dict.fromkeys(joined, ""))
        roles = assign_roles(table, own, several=several, own_actuals=actuals is None)
        roles.stored = stored
        parsers.append(Parser(roles, at))
    assembly = JoinedSources(parsers[main_at], parsers)
    main = assembly.main.roles
    if actuals:
        assembly.actuals = Parser(companion_roles(actuals[1], main, actuals[0].stored, "actuals", joined))
        assembly.join_keys = join_roles(main, assembly.actuals.roles)
    if is_classification(main, (assembly.actuals or assembly.main).roles):
        assembly.classes = _read_classes(assembly)
    else:
        _read_quantities(assembly)
    assembly.entrants = _entrants(sources, parsers)
    limits.check_limit(len(assembly.entrants), limits.MODELS, "models", "Compare fewer at a time.")
    if comparing and len(assembly.entrants) < 2:
        raise InputError("A comparison needs two models. Give several sources, or repeat --predicted or --score.")
    return assembly


def _holders(assembly: JoinedSources) -> list[Parser]:
    """The tables with actuals, the main one first."""
    others = [parser for parser in assembly.parsers if parser is not assembly.main]
    return [assembly.actuals] if assembly.actuals else [assembly.main, *others]


def _read_quantities(assembly: JoinedSources) -> None:
    for parser in _holders(assembly):
        parser.add(ACTUAL, parser.roles.columns["actual"])
    for parser in assembly.parsers:
        for output in parser.roles.outputs:
            if output.score or output.proba:
                raise InputError("--score and --proba are for classes. Name a predicted quantity with --predicted.")
            if output.predicted is None:
                raise no_predictions(parser.roles)
            parser.add(parser.column(output.predicted), output.predicted)
            parser.add_numbers(output)
    for parser in filter(None, (assembly.main, assembly.actuals)):
        if benchmark := parser.roles.columns.get("benchmark"):
            parser.add(BENCHMARK, benchmark)


def _read_classes(assembly: JoinedSources) -> Classes:
    def labels(parser: Parser, made: str, column: str) -> tuple[Parser, str, LabelColumn]:
        return parser, made, LabelColumn.read(parser.roles.opened.table, column, is_actual=made == ACTUAL)

    options = assembly.main.roles.options
    if options.benchmark or options.quantile:
        raise InputError("--benchmark and --quantile are for quantities. To set classifiers side by side, use compare.")
    read = [labels(parser, ACTUAL, parser.roles.columns["actual"]) for parser in _holders(assembly)]
    actual_classes = len(gather_classes([read[0][2].copy()], trusted=True).keys)
    for parser in assembly.parsers:
        treat_fractions_as_scores(parser.roles, actual_classes)
        columns = distinct_names(output.predicted for output in parser.roles.outputs)
        read += [labels(parser, parser.column(column), column) for column in columns]
    classes = gather_classes([column for _, _, column in read], trusted=options.task == "multiclass")
    for parser, made, column in read:
        parser.add(made, column.place.column, classes.reader(column))
    for parser in assembly.parsers:
        for output in parser.roles.outputs:
            output.quantiles = {}
            find_scores(parser.roles, output, classes)
            if not (output.predicted or output.numbers()):
                raise no_predictions(parser.roles)
            _add_classes_of_columns(output, classes, parser.roles)
            parser.add_numbers(output)
    return classes


def _add_classes_of_columns(output: ModelColumns, classes: Classes, roles: Roles) -> None:
    """A class may have a column and no rows, or rows and no column. Both at once means they are named differently."""
    unknown = [label for label in output.proba if classes.code(label) is None]
    bound = {classes.code(label) for label in output.proba}
    if unknown and (unbound := [name for code, name in enumerate(classes.names) if code not in bound]):
        raise InputError(
            f"The probability column '{output.proba[unknown[0]]}' of {roles.name} is for '{unknown[0]}', which is no "
            f"class, while the class '{unbound[0]}' has none. Bind them by label: --proba LABEL=COLUMN."
        )
    for label in unknown:
        classes.add(label)
    limits.check_limit(len(classes.keys), limits.CLASSES, "classes", "Merge the rare ones.")


def _entrants(sources: Sequence[Source], parsers: Sequence[Parser]) -> list[ModelInput]:
    entrants, seen = [], Counter[str]()
    for source, parser in zip(sources, parsers, strict=True):
        for output in parser.roles.outputs:
            name, column = source.origin.name, output.predicted or output.score
            if len(parser.roles.outputs) > 1:
                name = str(column) if len(sources) == 1 else f"{name}: {column}"
            base = name
            while name in seen:
                seen[base] += 1
                name = f"{base} ({seen[base]})"
            seen[name] = 1
            entrants.append(ModelInput(name, output, parser))
    return entrants


def typed_tables(assembly: JoinedSources) -> tuple[Table, Table | None]:
    """The rows to evaluate with every model's columns, and the main source's training rows."""
    main = assembly.main
    joining = bool(assembly.actuals) or len(assembly.parsers) > 1
    for parser in filter(None, (main, assembly.actuals)):
        if weight := parser.roles.columns.get("weight"):
            parser.add_weight(WEIGHT, weight)
    for parser in assembly.parsers:
        parser.add_keys("series", "time", "cutoff", "split", *(("id", "fold") if joining else ()))
    table = main.parsed().kept(list(main.readers))
    if assembly.actuals:
        assembly.actuals.add_keys(*assembly.join_keys)
        table, assembly.unused_actuals = with_actuals(table, assembly.actuals.parsed(), assembly.join_keys)
    if assembly.actuals and (split := assembly.actuals.roles.columns.get("split")):
        # The other sources have rows of every part too.
        return _divided(assembly, with_joined_split(_with_other_models(assembly, table), split))
    table, training = _divided(assembly, table)
    return _with_other_models(assembly, table), training


def _divided(assembly: JoinedSources, whole: Table) -> tuple[Table, Table | None]:
    if PART not in whole.columns:
        return whole, None
    training, table = whole.where(PART, TRAINING), whole.where(PART, TEST)
    assembly.other_split = whole.height - training.height - table.height
    return table, training if training.height else None


def _with_other_models(assembly: JoinedSources, table: Table) -> Table:
    for parser in assembly.parsers:
        if parser is not assembly.main:
            other = parser.parsed().kept(list(parser.readers))
            other = other.where(PART, TEST) if PART in other.columns else other
            columns = distinct_names(
                name for each in assembly.entrants if each.parser is parser for name in each.columns
            )
            table, by_key = aligned(table, other, columns, are_labels=assembly.classes is not None)
            assembly.aligned_by = "key" if by_key and assembly.aligned_by != "position" else "position"
    return table
