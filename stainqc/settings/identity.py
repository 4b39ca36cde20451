"""The `[identity]` table."""

import re

from pydantic import field_validator

from stainqc.errors import unknown_name

from .table import Table

_IDENTITY_PARTS = ("identifier", "case", "stain")


class IdentitySettings(Table):
    name_pattern: str | None = None
    """A regular expression on the file's name, with groups named identifier, case or stain."""
    barcode: bool = False
    """Whether to read the barcode, from the file's metadata or else from its label."""
    barcode_pattern: str | None = None
    """Like `name_pattern`, on the barcode. Unset: the whole barcode is the identifier."""
    required: bool = False
    """Sends a slide with no identifier to review. By default it gets a note."""

    @field_validator("name_pattern", "barcode_pattern")
    @classmethod
    def _has_known_groups(cls, pattern: str | None) -> str | None:
        try:
            groups = re.compile(pattern or "").groupindex
        except re.error as error:
            raise ValueError(f"it is no regular expression: {error}") from None
        if unknown := set(groups) - set(_IDENTITY_PARTS):
            raise ValueError(unknown_name("group", min(unknown), _IDENTITY_PARTS))
        if pattern is not None and not groups:
            raise ValueError("it needs a named group, such as (?P<identifier>[^_]+)")
        return pattern

    def model_post_init(self, _: object) -> None:
        if self.barcode_pattern and not self.barcode:
            raise ValueError("barcode_pattern needs barcode = true")
        if self.required and not self.reads_identifier:
            raise ValueError("required needs a barcode or a pattern that gives an identifier")

    @property
    def is_on(self) -> bool:
        return bool(self.barcode or self.name_pattern)

    @property
    def reads_identifier(self) -> bool:
        patterns = f"{self.name_pattern}{self.barcode_pattern}"
        return "(?P<identifier>" in patterns or (self.barcode and not self.barcode_pattern)
