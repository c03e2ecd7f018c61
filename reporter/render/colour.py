"""The colours and line styles that follow from one accent."""

from typing import NamedTuple

DEFAULT_ACCENT = "#1d4e79"
INK = "#1b2026"
# Of the text in a drawing, as in layout/parts.html.
SOFT = "#5a636e"
GUIDE = "#7d8690"
GRID = "#e4e7ea"
WHITE = "#ffffff"

Outline = tuple[tuple[float, float], ...]


class Pen(NamedTuple):
    colour: str
    width: float = 1.6
    # Lengths of dash and gap. The first gap is always 2.
    dashes: tuple[float, ...] = ()
    # The corners of its marker.
    marker: Outline = ()


GUIDE_PEN = Pen(GUIDE, 0.9, (3, 2))
ACTUAL_PEN = Pen("#a3abb4", 2.6)
_SQUARE = ((-3, -3), (3, -3), (3, 3), (-3, 3))
_DIAMOND = ((0, -4), (4, 0), (0, 4), (-4, 0))
_UP, _DOWN, _RIGHT, _LEFT = (
    ((-4, -3), (4, -3), (0, 4)),
    ((-4, 3), (4, 3), (0, -4)),
    ((-3, -4), (-3, 4), (4, 0)),
    ((3, -4), (3, 4), (-4, 0)),
)
MOST_LINES = 6


def pens(accent: str) -> list[Pen]:
    """Colours that colour-blind readers tell apart, each with its own dashes and marker for greyscale."""
    return [
        Pen(accent, 1.7, (), _DIAMOND),
        Pen("#c85200", 1.5, (5, 2), _SQUARE),
        Pen("#008a68", 1.7, (1.5, 2), _UP),
        Pen("#9c4f96", 1.4, (7, 2, 1.5, 2), _DOWN),
        Pen("#3f9bd0", 1.4, (11, 2), _RIGHT),
        Pen(INK, 0.8, (), _LEFT),
    ]


def mix(colour: str, other: str, share: float) -> str:
    """`colour` moved that share of the way to `other`."""
    pairs = zip(_channels(colour), _channels(other), strict=True)
    return "#" + "".join(f"{round(own + share * (theirs - own)):02x}" for own, theirs in pairs)


def legible(colour: str) -> str:
    """Darkened as far as lines and small text on white need: a contrast of 6 to 1, as WCAG measures it."""
    darker = (mix(colour, "#000000", step / 20) for step in range(21))
    return next(shade for shade in darker if 1.05 / (_luminance(shade) + 0.05) >= 6)


def on(background: str) -> str:
    """Black or white text, whichever reads better."""
    return WHITE if _luminance(background) < 0.18 else "#000000"


def _channels(colour: str) -> list[int]:
    digits = colour[1:] if len(colour) == 7 else "".join(digit * 2 for digit in colour[1:])
    return list(bytes.fromhex(digits))


def _luminance(colour: str) -> float:
    levels = (channel / 255 for channel in _channels(colour))
    red, green, blue = (level / 12.92 if level <= 0.04045 else ((level + 0.055) / 1.055) ** 2.4 for level in levels)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue
