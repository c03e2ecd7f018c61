"""What the user says about the model and the look of its documents: [document] in reporter.toml."""

from typing import Annotated, Literal

import msgspec

from reporter.record.measure import Part

LOGO_BYTES = 200_000
IMAGE_BYTES = 1_000_000
SECTION_BYTES = 50_000
# These go into style and markup, so a stored record is held to the same patterns as the settings.
ACCENT = r"\A#([0-9a-fA-F]{3}){1,2}\Z"
Accent = Annotated[str, msgspec.Meta(pattern=ACCENT)]
_IMAGE = r"\Adata:image/(png|jpeg|svg\+xml);base64,[A-Za-z0-9+/]+={0,2}\Z"
Logo = Annotated[str, msgspec.Meta(pattern=_IMAGE, max_length=LOGO_BYTES * 4 // 3 + 40)]
Image = Annotated[str, msgspec.Meta(pattern=_IMAGE, max_length=IMAGE_BYTES * 4 // 3 + 40)]


class AuthorSection(Part, kw_only=True):
    # The file's name.
    name: str
    markdown: Annotated[str, msgspec.Meta(max_length=SECTION_BYTES)]
    # By their address in the Markdown.
    images: dict[str, Image] = {}


class Described(Part, kw_only=True):
    """What is the same in the settings and in the record."""

    title: str | None = None
    accent: Accent | None = None
    footer: str | None = None
    paper: Literal["A4", "Letter"] = "A4"
    intended_use: str | None = None
    owner: str | None = None
    risk_tier: str | None = None
    limitations: str | None = None
    monitoring_plan: str | None = None
    # The reader's own words: for one row and for several, and for each class by its label.
    case: tuple[str, str] | None = None
    labels: dict[str, str] = {}


class Document(Described, kw_only=True):
    logo: Logo | None = None
    # The sign-off policy's, for the signature block.
    roles: list[str] = []
    # Of the files in the user's template folder, so that a report made with other templates has another id.
    templates_digest: str | None = None
    sections: list[AuthorSection] = []
    # The run's note and the version's description, masked. The report's id does not depend on them.
    notes: dict[Literal["run", "version"], str] = {}
