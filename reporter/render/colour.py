"""The colours that follow from one accent."""

DEFAULT_ACCENT = "#1d4e79"
INK = "#1b2026"
MUTED = "#5a636e"
GUIDE = "#7d8690"
GRID = "#e4e7ea"
WHITE = "#ffffff"
# Told apart by colour-blind readers. Each line also has its own dashes, for greyscale.
COMPANIONS = ("#c85200", "#008a68", "#9c4f96", "#3f9bd0", "#1b2026")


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
