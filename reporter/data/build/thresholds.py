"""Lets a champion decide as it did when it was logged, whatever threshold its challenger is given."""

import numpy as np
from msgspec.structs import replace

from reporter.data.schema.choices import drop_stale_options
from reporter.data.schema.scores import ClassReader, ScoreInterpreter
from reporter.options import Options


def reader_as_logged(interpreter: ScoreInterpreter, logged: Options, unbounded: set[str]) -> ClassReader:
    """With its logged threshold, or its logged decisions. A plain cut at 0.5 shows no choice, and gives way."""
    source = interpreter.source
    if source.options.threshold in (None, source.stored.threshold):
        return interpreter.build_reader(unbounded)
    own = drop_stale_options(replace(source.options, threshold=None), logged).threshold
    options, stored = (replace(each, threshold=own) for each in (source.options, source.stored))
    as_logged = replace(interpreter, source=replace(source, options=options, stored=stored))
    if own is None and not interpreter.parts.predicted:
        return interpreter.build_reader(unbounded)
    reader = as_logged.build_reader(unbounded)
    if own is None and reader.score and reader.model.probabilities:
        made = reader(interpreter.sample)
        assert made.score is not None
        if np.all((made.predicted == (made.score > 0.5)) | (made.score == 0.5)):
            return interpreter.build_reader(unbounded)
    return reader
