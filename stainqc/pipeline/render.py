"""All of a judged slide's corrections in one pass over its tiles, which also verifies them."""

import functools
import json
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from stainqc.colour import ColourTable
from stainqc.errors import StainQCError, StaleFindings
from stainqc.geometry import Box, Pixels
from stainqc.settings import Settings, validated
from stainqc.slide.formats.image.source import PlainImage
from stainqc.slide.formats.vendor.source import VendorSlide
from stainqc.slide.jpeg import JpegStyle
from stainqc.slide.reading.direct import DirectTiles
from stainqc.slide.reading.source import Level
from stainqc.slide.slide import Slide, reopen_slide
from stainqc.slide.verifying.verifier import Verifier
from stainqc.slide.writing.pyramid import Block, Original, Pyramid
from stainqc.slide.writing.recolouring import Recolouring

from .correction import Correction, read_corrected
from .measure import stand_in
from .plan import models_of
from .plugins import load_plugins
from .report import CORRECTED_FILE, Corrected, Report
from .scan import Scan
from .stage import Stage
from .stored import load_findings
from .usable import Usable
from .verify import verified

# A lossless image loses next to nothing this way, and such images are small.
_NEAR_LOSSLESS = JpegStyle(quality=100, rgb=True, subsampling=(1, 1))
# Other codecs, such as JPEG 2000, store glass in far fewer bytes than JPEG.
_COMPACT = JpegStyle(compact=True)
_USUAL_TILE_SIZES = range(224, 513, 16)
# JPEG moves a patch's mean colour by a level or two; a wrong colour space, by dozens.
_READ_BACK_TOLERANCE = 8


def load_compiled_loops() -> None:
    """A process's first render waits for this, unless it was done beforehand."""
    ColourTable.of(np.asarray).apply(np.zeros((1, 1, 3), np.uint8))


def render_slide(
    path: Path, judged: Path, folder: Path, settings: Settings, threads: int = 1
) -> Report:
    """Writes the corrected slide and the updated report into `folder`, from those in `judged`."""
    started = time.perf_counter()
    report = _stored_report(judged)
    target = folder / CORRECTED_FILE
    load_plugins(settings.plugins)  # one of them may be the slide's reader
    with reopen_slide(path, report.slide.mpp) as slide:
        corrections = stored_scan(slide, judged, settings).corrections
        verifier = None if report.verification.state == "verified" else Verifier(slide)
        if corrections:
            pyramid = _pyramid(slide, corrections, verifier)
            _check_written(target, pyramid, pyramid.write(target, threads))
        if verifier or slide.unreadable:
            report = verified(report, slide, verifier or Verifier(slide), threads)
        if not corrections:
            report.corrected = report.corrected.moved_to("unchanged")
        elif slide.unreadable:
            target.unlink()
            report.corrected = report.corrected.moved_to("failed", "Some tiles cannot be decoded.")
        else:
            report.corrected = Corrected(
                state="written",
                corrections=[correction.description for correction in corrections],
                seconds=round(time.perf_counter() - started, 4),
                size_bytes=target.stat().st_size,
                fingerprint=report.corrected.fingerprint,
            )
    report.save(folder)
    return report


def stored_scan(slide: Slide, judged: Path, settings: Settings) -> Scan:
    """The scan as it was when its last stage had run, rebuilt from the slide's folder."""
    report = _stored_report(judged)
    known: dict[str, type[Stage]] = {Usable.name: Usable, **load_plugins(settings.plugins).stages}
    scan = Scan(slide, settings.backend)
    stand_in(scan, report.stages)
    for name, record in report.stages.items():
        if record.outcome != "ok":
            continue
        if name not in known:
            raise StaleFindings(f"The {name} stage is no longer installed.")
        kind = known[name]
        try:
            findings = load_findings(judged, report, kind)
        except FileNotFoundError:
            raise StaleFindings(f"The {name} stage's masks have been deleted.") from None
        if not kind.corrects():  # so its model need not be at hand
            scan.add_findings(name, findings, record.masks or kind.mask_info)
            continue
        stage = kind(validated(kind.Settings, record.settings, f"stage.{name}"))
        if (stage.version, models_of(stage)) != (record.version, record.model):
            raise StaleFindings(f"The {name} stage has changed since. Run the slide again first.")
        scan.add(stage, findings)
    return scan


def _stored_report(judged: Path) -> Report:
    try:
        return Report.load(judged)
    except FileNotFoundError:
        raise StaleFindings("The slide's report has been deleted.") from None


def _pyramid(slide: Slide, corrections: Sequence[Correction], verifier: Verifier | None) -> Pyramid:
    source, facts = slide.source, slide.source.facts
    read_from = verifier.watched_slide() if verifier else slide
    pyramid = Pyramid(
        box=slide.box,
        paint=functools.partial(read_corrected, read_from, corrections),
        mpp_xy=slide.mpp_xy,
        description=_description(slide, corrections),
    )
    if isinstance(source, PlainImage):
        return replace(pyramid, style=source.jpeg_style or _NEAR_LOSSLESS)
    if not isinstance(source, DirectTiles) or not (style := source.jpeg_style(facts.levels[0])):
        # On the source's grid no tile is decoded twice. TIFF wants a multiple of 16.
        fits = facts.tile_size in _USUAL_TILE_SIZES
        return replace(pyramid, style=_COMPACT, tile_size=facts.tile_size if fits else 256)

    # The source's own grid and quantization lose least, and keep the file near its size.
    pyramid = replace(pyramid, style=style.as_ycbcr(), tile_size=facts.tile_size)
    if facts.bounds != facts.levels[0].box:
        return pyramid
    pointwise = [correction for correction in corrections if correction.pointwise]
    local = [correction for correction in corrections if not correction.pointwise]

    def touched(box: Box) -> bool:
        return any(correction.touches(box) for correction in local)

    if not pointwise and not slide.to_srgb:
        # RGB is slow to encode, so it is kept only for the sake of tiles that can be copied.
        if style.rgb and all(map(touched, slide.box.tiles(pyramid.tile_size))):
            return pyramid
        return replace(pyramid, style=style, original=Original(source, touched))

    recolour = functools.partial(_recoloured, slide, pointwise)
    recolouring = Recolouring(source, style, recolour, slide.mpp)
    return replace(
        pyramid,
        style=recolouring.style,
        original=Original(source, lambda _: True) if recolouring.copies_glass else None,
        shortcut=lambda box: None if touched(box) else _block(recolouring, box, verifier),
    )


def _recoloured(slide: Slide, pointwise: Sequence[Correction], pixels: Pixels) -> Pixels:
    pixels = slide.to_srgb(pixels) if slide.to_srgb else pixels
    for correction in pointwise:
        pixels = correction.apply(pixels, Box(0, 0, pixels.shape[1], pixels.shape[0]))
    return pixels


def _block(recolouring: Recolouring, box: Box, verifier: Verifier | None) -> Block | None:
    try:
        block, seen = recolouring.block(box)
    except ValueError:  # the long way finds which tile is corrupt
        return None
    if verifier:
        verifier.note(box, seen)
    return block


def _description(slide: Slide, corrections: Sequence[Correction]) -> str:
    bounds = slide.source.facts.bounds
    return json.dumps(
        {
            "derived": "Made by stainqc for research and analysis. It is not the original scan.",
            "corrections": [correction.description for correction in corrections],
            "colour_space": "sRGB",
            "magnification": slide.source.facts.magnification,
            "origin_on_canvas": (bounds.x, bounds.y),
        }
    )


def _check_written(path: Path, pyramid: Pyramid, levels: Sequence[Level]) -> None:
    """Reads the file back through OpenSlide, as its users will."""
    written = VendorSlide(path)
    try:
        if list(written.facts.levels) != list(levels):
            raise StainQCError("OpenSlide does not find the corrected slide's levels.")
        for level in reversed(levels):
            centre = Box(level.width // 2, level.height // 2, 0, 0).grown(32) & level.box
            pixels = written.read(level, centre)
        difference = pixels.mean((0, 1)) - pyramid.paint(centre).mean((0, 1))
        if written.unreadable or np.abs(difference).max() > _READ_BACK_TOLERANCE:
            raise StainQCError("The corrected slide does not read back as it was written.")
    finally:
        written.close()
