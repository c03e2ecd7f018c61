"""The keys of `Record.horizons`."""

import re
from typing import NamedTuple, Self

_KEY = re.compile(r"(\d+)(?:–(\d+))?")


class HorizonSpan(NamedTuple):
    """A range of steps ahead, with both ends included."""

    first: int
    last: int

    @classmethod
    def from_key(cls, key: str) -> Self | None:
        """None for a key that names no steps ahead, such as a negative one."""
        match = _KEY.fullmatch(key)
        return cls(int(match[1]), int(match[2] or match[1])) if match else None

    @property
    def key(self) -> str:
        """Such as "1" and "25–30"."""
        return str(self.first) if self.first == self.last else f"{self.first}–{self.last}"

    @property
    def middle(self) -> float:
        return (self.first + self.last) / 2
