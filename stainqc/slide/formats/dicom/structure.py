"""Whether a DICOM series is all there, checked without decoding it."""

from collections.abc import Sequence

from stainqc.errors import DamagedSlide

from .instance import Instance


def check_complete(instances: Sequence[Instance]) -> None:
    """A large level may be split over several files, which DICOM calls a concatenation."""
    levels: dict[str, list[Instance]] = {}
    for one in instances:
        levels.setdefault(str(one.header.get("ConcatenationUID") or one.path), []).append(one)
    for parts in levels.values():
        numbers = {part.number("InConcatenationNumber") for part in parts}
        total = max(*numbers, *(part.number("InConcatenationTotalNumber") for part in parts))
        frames = sum(part.number("NumberOfFrames") for part in parts)
        if "ConcatenationUID" in parts[0].header and len(numbers) < total:
            raise DamagedSlide(
                f"The slide is incomplete: a level has only {len(numbers)} of its {total} files."
            )
        if frames < (expected := parts[0].full_count or 0):
            raise DamagedSlide(
                f"The slide is incomplete: a level has only {frames:,} of its {expected:,} frames."
            )
