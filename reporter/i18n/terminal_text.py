"""Makes users' text safe to print in a terminal."""


def one_line(text: str) -> str:
    """One line in which nothing can move a terminal's cursor, hide text or reverse it."""
    return "".join(each if each.isprintable() else " " if each.isspace() else "\ufffd" for each in text)
