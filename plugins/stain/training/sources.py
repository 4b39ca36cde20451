"""The tiles that the network learns from, at every scale."""

import csv
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from stainqc import Pixels, UsageError, sample_tissue, scans_among
from stainqc.colour import Sample, StainKind, stained_tiles
from stainqc.testing import DAB, Scene, Section, make_slide

_SHRINKAGES = (1, 2, 4, 8, 16, 32, 64)
_MOST_TILES = 128
_GENERATED = (
    *((StainKind.HE, Section(), mpp) for mpp in (0.25, 0.5, 1, 2, 4, 8)),
    (StainKind.IHC, Section(counterstain=DAB), 1),
)


@dataclass(frozen=True)
class Source:
    """One slide."""

    kind: StainKind
    scales: list[Pixels]
    """Its tiles at each scale, the finest first."""

    @classmethod
    def of(cls, kind: StainKind, samples: Iterable[Sample]) -> "Source":
        return cls(kind, [stained_tiles(one, _MOST_TILES) for one in samples if one.fields])


def read_sources(table: Path) -> list[Source]:
    sources = [source for row in _rows(table) for source in _sources(*row) if source.scales]
    if not any(source.kind == StainKind.HE for source in sources):
        raise UsageError(f"{table} must list some H&E, from which other stains are modelled.")
    return sources + generated_sources()


def generated_sources() -> list[Source]:
    """The demonstration and plugins' tests use generated slides, which must count as real ones."""
    sources: list[Source] = []
    with tempfile.TemporaryDirectory() as folder:
        for seed, (kind, section, mpp) in enumerate(_GENERATED):
            scene = Scene(1280, 1024, mpp, [section], seed=seed)
            sources += _sources(make_slide(Path(folder) / "slide.tiff", scene).path, kind, None)
    return sources


def _rows(table: Path) -> list[tuple[Path, StainKind, float | None]]:
    with table.open(newline="", encoding="utf-8-sig") as file:
        try:
            rows = [
                (table.parent / row["file"], StainKind(row["stain"]), float(row.get("mpp") or 0))
                for row in csv.DictReader(file)
            ]
        except (KeyError, TypeError, ValueError) as error:
            raise UsageError(
                f"{table} needs the columns file and stain (H&E, IHC, special, cytology or "
                f"unstained), and may have mpp: {error}."
            ) from error
    return [(path, kind, mpp or None) for path, kind, mpp in rows if kind != StainKind.UNSURE]


def _sources(path: Path, kind: StainKind, mpp: float | None) -> Iterator[Source]:
    for scan in scans_among([path], ["tissue", "ink"], mpp):
        # A picture that has shrunk to less than a tile shows nothing more.
        shrinkages = [one for one in _SHRINKAGES if min(scan.slide.box.shape) >= 64 * one]
        samples = [sample_tissue(scan, one, without="ink") for one in shrinkages]
        # A file that states no scale is not halved, so the network must know that look too.
        unscaled = [Sample(one.fields, None, one.glass) for one in samples[:1]]
        yield Source.of(kind, samples + unscaled)
