"""The classify stage."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from stainqc import (
    Findings,
    Flag,
    MaskInfo,
    MeasurementInfo,
    Scan,
    Stage,
    UsageError,
    class_name,
    no_such_class,
    note,
    open_model,
    rescan,
    review,
)

from .classifier import Classifier
from .heat_map import heat_map
from .predictions import Predictions
from .settings import ClassifySettings


class Classify(Stage):
    """Runs a lab's own patch classifier over the usable tissue."""

    name = "classify"
    needs = ("usable",)
    gives = ("positive",)
    after = ("restore", "normalize")
    mask_info = {"positive": MaskInfo("Patches of the class that the heat map shows")}
    measurement_info = {
        "share_*": MeasurementInfo("Classified as *", "share", "Of the usable tissue."),
        "area_*_mm2": MeasurementInfo("Area classified as *", "mm²", "Within the usable tissue."),
        "mean_probability": MeasurementInfo("Mean probability", "share", "Of the positive class."),
        "max_probability": MeasurementInfo(
            "Highest probability", "share", "Of the positive class."
        ),
        "patches": MeasurementInfo("Patches classified", "", "How many the model saw.", "detail"),
        "sampled_share": MeasurementInfo(
            "Patches sampled", "share", "Of all usable patches.", "detail"
        ),
    }

    class Settings(ClassifySettings):
        def model_post_init(self, _: object) -> None:
            if self.model:
                # This may be the daemon's own process, which must not start CUDA.
                model = open_model(self.model, "onnxruntime")
                try:
                    Classifier(model, self)
                except UsageError as error:
                    raise UsageError(
                        f"The classifier {self.model} cannot be used: {error}."
                    ) from error

    settings: Settings

    @property
    def enabled(self) -> bool:
        return self.settings.model is not None

    def models(self) -> Sequence[Path]:
        return [self.settings.model] if self.settings.model else []

    def measure(self, scan: Scan) -> Findings:
        classifier = Classifier(scan.model(*self.models()), self.settings)
        found, positive = Predictions(scan, classifier, self.settings), classifier.watched[0]
        corrections = scan.corrections if classifier.corrected else []
        return Findings(
            measurements=found.measurements(positive),
            regions={name: found.mask(name).regions() for name in classifier.watched},
            parameters={
                "classes": classifier.classes,
                "positive": positive,
                "pixels": "corrected" if classifier.corrected else "original",
                "corrections": [correction.description for correction in corrections],
                "output": "logits" if classifier.gives_logits else "probabilities",
            },
            masks={"positive": found.mask(positive)},
            files={
                "heatmap.png": heat_map(
                    scan.overview(), found.heat(positive), found.usable, positive
                ),
                "patches.csv": found.table(),
            },
        )

    def judge(self, findings: Findings) -> Iterator[Flag]:
        limits = [(rescan, *limit) for limit in self.settings.rescan_above.items()]
        limits += [(review, *limit) for limit in self.settings.review_above.items()]
        if not findings.measurements["patches"]:
            yield (review if limits else note)("No patch had enough usable tissue to classify.")
            return
        if findings.parameters["pixels"] == "corrected" and not findings.parameters["corrections"]:
            yield note("The classifier saw original pixels, because no stage corrected them.")
        for flag, label, limit in limits:
            name = class_name(label)
            share, region = findings.measurements.get(f"share_{name}"), findings.region(name)
            if share is None:
                yield review(f"Not checked: {no_such_class(name, findings.parameters['classes'])}.")
            elif share > limit:
                where = f", {region.place}" if region else ""
                advice = "Scan the slide again" if flag is rescan else "Look at the heat map"
                yield flag(
                    f"{share:.1%} of the usable tissue is classified as {label}{where}; "
                    f"the limit is {limit:.1%}. {advice}.",
                    region,
                )
