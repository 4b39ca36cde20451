"""Every real image's verdict, on contact sheets.

python -m benchmarks thumbnail_verdicts DATA OUT [FOLDER...]

OUT gets verdicts.csv and the sheets. Results that are already in OUT are not made again.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatch
from itertools import groupby
from pathlib import Path

from PIL import Image, ImageDraw

from stainqc import Report, Settings, Verdict
from stainqc.export.tables import write_csv
from stainqc.pipeline.judge import judge_slide

# Estimated µm a pixel, by the first pattern that matches. Slides state their own, or lack one.
_SCALES = {
    "slides/*": None,
    "ink/mskcc/*": 25,
    "ink/histoqc/*": 25,
    "artefacts/coverslip/*": 25,
    "ink/tupac/*": 50,
    "*/histoprep_tma*": 16,
    "*/tissueloc*": 16,
    "*thumb*": 40,
    "*/wsi-blue-pen*": 60,
    "*/slide_level2*": 4,
    "artefacts/ihc/*": 8,
    "*/biopsy*": 2,
    "*/green-field*": 3,
    "*level2*": 4,
    "*level1*": 2,
    "ink/histolab/*": 2,
    "*/rescans-mayo/*": 0.3,
    "*/histoprep-field*": 0.5,
    "*/tissue-level0*": 0.5,
    "*/low-nuclei*": 0.5,
    "clean/assorted/*": 1,
    "ink/*": 1,
    "artefacts/*": 1,
    "*": 0.25,
}
_NOT_SCANS = ("*.md", "*.csv", "*_mask.png", "*-circled.png", "*-nuclei.png")
_MITOSIS_STEP = 75
_CELL, _CAPTION, _COLUMNS, _ROWS = 280, 26, 7, 6
_COLOURS = {Verdict.PASS: "lightgreen", Verdict.REVIEW: "orange", Verdict.RESCAN: "red"}


def images(data: Path, folders: list[str]) -> Iterator[str]:
    files = sorted(str(p.relative_to(data)) for p in data.rglob("*") if p.is_file())
    for index, name in enumerate(files):
        sampled = not name.startswith("mitoses") or index % _MITOSIS_STEP == 0
        scan = not any(fnmatch(name, pattern) for pattern in _NOT_SCANS)
        if sampled and scan and name.startswith(tuple(folders or [""])):
            yield name


def judged(data: Path, name: str, out: Path) -> tuple[Report, Path]:
    folder = out / "results" / name
    if not (folder / "report.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        mpp = next(scale for pattern, scale in _SCALES.items() if fnmatch(name, pattern))
        judge_slide(data / name, folder, Settings(mpp=mpp, render=False))
    return Report.load(folder), folder


def causes(report: Report) -> list[str]:
    """The stage and first word of each reason that holds the slide."""
    held = (flag for flag in report.flags if flag.verdict != Verdict.PASS)
    return sorted({f"{flag.stage}:{flag.reason.split()[0]}" for flag in held})


def contact_sheet(results: list[tuple[Report, Path]]) -> Image.Image:
    rows = -(-len(results) // _COLUMNS)
    sheet = Image.new("RGB", (_COLUMNS * _CELL, rows * (_CELL + _CAPTION)), (50, 50, 50))
    for index, (report, folder) in enumerate(results):
        x, y = index % _COLUMNS * _CELL, index // _COLUMNS * (_CELL + _CAPTION)
        if (path := folder / "overview.jpg").exists():
            picture = Image.open(path)
            scale = (_CELL - 4) / max(picture.size)
            size = [max(round(side * scale), 1) for side in picture.size]
            sheet.paste(picture.resize(size), (x, y + _CAPTION))
        caption = f"{report.slide.name[:36]} {report.verdict or report.state}\n"
        colour = _COLOURS.get(report.verdict, "white")
        ImageDraw.Draw(sheet).text((x, y), caption + " ".join(causes(report)), colour, spacing=1)
    return sheet


def main(data: Path, out: Path, folders: list[str]) -> None:
    results = {name: judged(data, name, out) for name in images(data, folders)}
    with (out / "verdicts.csv").open("w", newline="") as stream:
        write_csv(results.values(), stream)
    everything, page = list(results.values()), _COLUMNS * _ROWS
    for start in range(0, len(everything), page):
        contact_sheet(everything[start : start + page]).save(out / f"sheet{start // page:02}.jpg")
    for group, names in groupby(results, lambda name: Path(*Path(name).parent.parts[:2])):
        reports = [results[name][0] for name in names]
        verdicts = Counter(str(report.verdict or report.state) for report in reports)
        held = Counter(cause for report in reports for cause in causes(report))
        print(group, dict(verdicts), dict(held))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
