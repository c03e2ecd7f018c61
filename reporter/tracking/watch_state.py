"""A watcher's memory of the runs that had no predictions, which it may not tag.

It is one tag of the experiment, whose size does not depend on the number of runs: the latest end time among them,
and a digest of those in each of 256 buckets. A run that ends later is new. One that arrives late, or changes, alters
its bucket's digest, and only that bucket is examined again.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

_BUCKETS = 256
_DIGITS = 10


class Seen(NamedTuple):
    ended: int
    run_id: str
    state: str


def encode(passed_over: Iterable[Seen]) -> str:
    runs = list(passed_over)
    buckets = _by_bucket(runs)
    return f"{max((run.ended for run in runs), default=0)} {''.join(_digest(buckets[n]) for n in range(_BUCKETS))}"


def unchanged(runs: Iterable[Seen], encoded: str) -> set[Seen]:
    """Those of the runs that the encoded state holds. One that cannot be read holds none."""
    until, _, digests = encoded.partition(" ")
    buckets = _by_bucket(run for run in runs if until.isdecimal() and run.ended <= int(until))
    same = (held for n, held in buckets.items() if _digest(held) == digests[n * _DIGITS : (n + 1) * _DIGITS])
    return {run for held in same for run in held}


def _by_bucket(runs: Iterable[Seen]) -> dict[int, list[Seen]]:
    buckets = defaultdict(list)
    for run in runs:
        buckets[hashlib.sha256(run.run_id.encode()).digest()[0] % _BUCKETS].append(run)
    return buckets


def _digest(runs: list[Seen]) -> str:
    lines = (f"{run.ended} {run.run_id} {run.state}\n" for run in sorted(runs))
    return hashlib.sha256("".join(lines).encode()).hexdigest()[:_DIGITS]
