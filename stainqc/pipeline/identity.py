"""Which glass a scan is of, from what the lab states, its barcode or its name."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from stainqc.settings import IdentitySettings

from .findings import Flag, note, review
from .report import Identity, printable
from .verdict import HOST

# No lab's number is longer, and a database cannot index a text of any length.
_LONGEST = 200


def identify(
    path: Path, settings: IdentitySettings, stated: Identity | None = None, *, opens: bool = True
) -> Identity | None:
    """None if none is asked for. What is stated outranks the barcode, and that the name.

    Unless it `opens` the file, a barcode is passed over.
    """
    if not (settings.is_on or stated):
        return None
    found = _in_name(path, settings.name_pattern) if settings.name_pattern else {}
    if settings.barcode and opens:
        found |= _in_barcodes(path, settings.barcode_pattern)
    return Identity(**found | (stated.model_dump(exclude_none=True) if stated else {}))


def identity_flags(identity: Identity, settings: IdentitySettings) -> Iterator[Flag]:
    if settings.reads_identifier and not identity.identifier:
        places = " or ".join(
            ["barcode"] * settings.barcode + ["name"] * bool(settings.name_pattern)
        )
        reason = f"No single identifier was found in the slide's {places}. Check its label."
        flag = (review if settings.required else note)(reason)
        yield replace(flag, stage=HOST, cause="no identifier")


def tidied(text: str) -> str | None:
    """As it is stored and compared. None if it cannot be part of an identity."""
    words = " ".join(unicodedata.normalize("NFC", printable(text)).split())
    return words if 0 < len(words) <= _LONGEST else None


def _in_name(path: Path, pattern: str) -> dict[str, str]:
    """Only a pattern with a slash sees the folders. The extension is there if it asks for it."""
    name = printable(str(path.absolute()) if "/" in pattern else path.name)
    return _parts(name.removesuffix(printable(path.suffix)), pattern) or _parts(name, pattern)


def _in_barcodes(path: Path, pattern: str | None) -> dict[str, str]:
    from stainqc.slide.labels.barcodes import barcodes_of  # the decoders

    return next(filter(None, (_agreed(texts, pattern) for texts in barcodes_of(path))), {})


def _agreed(texts: Iterable[str], pattern: str | None) -> dict[str, str]:
    """Nothing if they differ: a stainer's barcode must not be taken for the slide's."""
    found = [parts for text in texts if (parts := _parts(text, pattern))]
    return found[0] if found and found.count(found[0]) == len(found) else {}


def _parts(text: str, pattern: str | None) -> dict[str, str]:
    text = unicodedata.normalize("NFC", text)
    match = re.search(pattern or "(?s)(?P<identifier>.+)", text, re.IGNORECASE)
    groups = match.groupdict("") if match else {}
    return {part: words for part, group in groups.items() if (words := tidied(group))}
