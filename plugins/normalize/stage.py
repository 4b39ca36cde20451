"""The `normalize` stage, and the built-in methods that it can be set to."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from pydantic import Field

from stainqc import (
    Correction,
    Findings,
    Flag,
    MeasurementInfo,
    Model,
    NotApplicable,
    Scan,
    Stage,
    StageSettings,
    hookimpl,
    make_normalizer,
    normalizer_named,
    note,
    open_model,
    sample_tissue,
)
from stainqc.colour import (
    DEFAULT_METHOD,
    MAX_GAIN,
    ColourTable,
    ContextNormalizer,
    Normalizer,
    Palette,
    StainKind,
    Template,
)

from .bejnordi import Bejnordi
from .corrections import InFull, Tabulated
from .macenko import Macenko
from .networks import Network, Style
from .plain import Grayscale, Identity
from .reinhard import Reinhard


@hookimpl
def stainqc_normalizers() -> Sequence[type[Normalizer]]:
    return Identity, Grayscale, Reinhard, Macenko, Bejnordi, Style, Network


class Normalize(Stage):
    """Brings an H&E slide's colours to those of a template, with one fit for the whole slide."""

    name = "normalize"
    version = "6"
    needs = ("stain", "tissue", "ink")
    after = ("restore",)
    required = False
    measurement_info = {
        "applied": MeasurementInfo(
            "Normalized", "", "1 if the colours are changed, or else 0.", "detail"
        ),
    }

    class Settings(StageSettings):
        method: str = DEFAULT_METHOD
        """identity, grayscale, reinhard, macenko, bejnordi, style, network, or a plugin's."""
        template: Path | None = None
        """A file from `stainqc template`, in place of the shipped one. Networks take none."""
        model: Path | None = None
        """A file from `stainqc train normalizer`, for the style and network methods."""
        full: bool = False
        """Runs the network on every pixel instead of applying its table. It is far slower."""
        max_gain: float = Field(MAX_GAIN, ge=1, allow_inf_nan=False)
        """The most that a pixel's optical density is multiplied by."""

        def model_post_init(self, _: object) -> None:
            # This may be the daemon's own process, which must not start CUDA.
            self.normalizer(lambda path: open_model(path, "onnxruntime"))

        def normalizer(self, opener: Callable[[Path], Model]) -> Normalizer:
            return make_normalizer(
                normalizer_named(self.method),
                self.template,
                self.model,
                max_gain=self.max_gain,
                full=self.full,
                opener=opener,
            )

    def models(self) -> Sequence[Path]:
        method = normalizer_named(self.settings.method)
        if issubclass(method, ContextNormalizer):
            return [self.settings.model or method.shipped_model]
        return [self.settings.template or Template.SHIPPED]

    def measure(self, scan: Scan) -> Findings:
        sample = sample_tissue(scan, without="ink")
        normalizer, stain = self.settings.normalizer(scan.model), scan.findings["stain"]
        try:
            if normalizer.needs_he and not sample.is_empty and not stain.measurements.get("is_he"):
                surely = " surely" if stain.parameters.get("kind") == StainKind.UNSURE else ""
                raise NotApplicable(f"the stain is not{surely} H&E")
            table = normalizer.fit(sample)
        except NotApplicable as cause:
            return Findings({"applied": 0}, parameters={"declined": str(cause)})
        if table.is_identity:
            return Findings({"applied": 0})
        if self.settings.full:
            return Findings(
                {"applied": 1}, arrays={"colours": sample.colours, "glass": sample.glass}
            )
        return Findings({"applied": 1}, arrays={"table": table.lattice})

    def correction(self, scan: Scan, findings: Findings) -> Correction | None:
        arrays = findings.arrays
        if "table" in arrays:
            return Tabulated(ColourTable(arrays["table"]), self.settings.method)
        if "colours" in arrays:
            network = self.settings.normalizer(scan.model)
            return InFull(network, Palette(arrays["colours"], arrays["glass"]))
        return None

    def judge(self, findings: Findings) -> Iterator[Flag]:
        if cause := findings.parameters.get("declined"):
            yield note(f"The colours are not normalized: {cause}.")
