"""Rows of finished slides, without their files."""

from datetime import timedelta
from pathlib import Path

import numpy as np

from stainqc import Report
from stainqc.store.arrivals import new_slide
from stainqc.store.models import now
from stainqc.store.naming import source_for
from stainqc.store.results import record_result


def add_slides(session, source_name, count, fade_from=None, ihc_every=None):
    """One an hour up to now. The first has ten times the usual tissue. Returns the source's ID."""
    source = source_for(session, Path("/scans", source_name), prefixed=True)
    rng = np.random.default_rng(source.id)
    for number in range(count):
        slide = new_slide(session, source, f"{source_name}-{number}.svs")
        slide.folder = f"{source_name}/{slide.name}"
        slide.arrived_at = now() - timedelta(hours=count - number)
        faded = fade_from is not None and number >= fade_from
        measurements = {
            "tissue.area_mm2": rng.normal(100, 10) if number else 1000,
            "stain.is_he": 1,
            "stain.hue": rng.normal(0.82 + 0.02 * source.id, 0.008),
            "stain.saturation": rng.normal(0.25 if faded else 0.3, 0.015),
            "stain.haematoxylin": rng.normal(0.8, 0.04),
            "stain.eosin": rng.normal(0.35 if faded else 0.5, 0.02),
        }
        if ihc_every and number % ihc_every == 0:
            strength = rng.normal(0.3 if number > count / 2 else 0.6, 0.02)
            measurements |= {"stain.is_he": 0, "stain.is_ihc": 1, "stain.strength": strength}
        facts = {"name": slide.name, "path": slide.name}
        report = Report(
            slide=facts,
            state="done",
            verdict="pass",
            measurements=measurements,
            finished_at=slide.arrived_at,
        )
        record_result(session, slide, report)
    return source.id
