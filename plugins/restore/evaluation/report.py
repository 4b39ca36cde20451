"""The report: one HTML file that needs no network, and its figures as JSON."""

import json
from dataclasses import asdict
from pathlib import Path

import jinja2

from .evaluation import Evaluation
from .figures import TRUSTED_ACCURACY
from .pictures import BLIND_PATCHES, BLIND_SIDE


def write_report(evaluation: Evaluation, restorer: str, given_masks: bool, page: Path) -> None:
    figures = {
        "restorer": restorer,
        "given_masks": given_masks,
        "slides": len(evaluation.slides),
        "classifier": asdict(evaluation.accuracy) | {"trusted": evaluation.accuracy.trusted},
        "outcomes": [asdict(outcome) for outcome in evaluation.outcomes],
        "rows": [asdict(row) for row in evaluation.rows],
    }
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters["shown"] = lambda value, form: "–" if value is None else format(value, form)
    html = templates.get_template("report.html").render(
        figures,
        trusted_accuracy=TRUSTED_ACCURACY,
        examples=evaluation.examples(),
        blind_patches=evaluation.blind_test.patches(),
        blind_wanted=BLIND_PATCHES,
        blind_side=BLIND_SIDE,
    )
    page.write_text(html, "utf-8")
    page.with_suffix(".json").write_text(json.dumps(figures, indent=2))
