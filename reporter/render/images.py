"""Checks the user's images, and makes them fit to embed."""

import base64
import io
import re
from xml.etree import ElementTree

from reporter.errors import InputError

_MOST_PIXELS = 25_000_000
_OWN_ADDRESS = re.compile(r"\s*(#|data:image/(png|jpeg);)")
_ACTIVE = re.compile(r"""url\((?!\s*["']?(#|data:))|@import|javascript:""", re.IGNORECASE)


def data_uri(content: bytes, name: str, what: str, *, inert: bool = False) -> str:
    """`what` names it in errors. No image is run where it is shown; an `inert` one also has nothing to run or fetch."""
    from PIL import Image

    fault = ""
    try:
        if name.lower().endswith(".svg"):
            kind, root = "svg+xml", ElementTree.fromstring(content)
            if inert and (root.tag.rpartition("}")[2] != "svg" or _is_active(content, root)):
                fault = "is not a plain SVG: it has a script, or refers to other files. Save it as a PNG."
        else:
            image = Image.open(io.BytesIO(content), formats=("PNG", "JPEG"))
            kind = "png" if image.format == "PNG" else "jpeg"
            image.verify()
            if inert and (image.width * image.height > _MOST_PIXELS or image.mode == "CMYK"):
                fault = f"is in CMYK, or has over {_MOST_PIXELS:,} pixels. Save it in RGB, about 1,500 pixels wide."
    except (OSError, SyntaxError, ValueError, LookupError, Image.DecompressionBombError):
        fault = "is not a PNG, JPEG or SVG image. Save it as one of those."
    if fault:
        raise InputError(f"{what} {fault}")
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _is_active(content: bytes, root: ElementTree.Element) -> bool:
    if re.search(r"<!ENTITY|<\?xml-stylesheet", content.decode()):
        return True
    for element in root.iter():
        tag = element.tag.rpartition("}")[2]
        attributes = {name.rpartition("}")[2].lower(): value for name, value in element.attrib.items()}
        styles = [*attributes.values(), *(element.itertext() if tag == "style" else ())]
        if (
            tag in ("script", "foreignObject")
            or any(name.startswith("on") for name in attributes)
            or not all(_OWN_ADDRESS.match(value) for name, value in element.attrib.items() if name.endswith("href"))
            or any(map(_ACTIVE.search, styles))
        ):
            return True
    return False
