"""The `normalize` stage, and the built-in methods that it can be set to."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import Field

from stainqc import (
    Correction,
    Findings,
    Flag,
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
    needs = ("stain", "tissue", "ink")
    after = ("restore",)
    required = False

    class Settings(StageSettings):
        method: str = DEFAULT_METHOD
        """identity, grayscale, reinhard, macenko, bejnordi, style, network, or a plugin's."""
        template: Path | None = None
        """A file from `stainqc template`, in place of the shipped one. Not for the networks."""
        model: Path | None = None
        """A file from `stainqc train normalizer`, for the style and network methods."""
        full: bool = False
        """Runs the network on every pixel instead of applying its table. It is far slower."""
        max_gain: float = Field(MAX_GAIN, ge=1, allow_inf_nan=False)
        """The most that a pixel's optical density is multiplied by."""

    def models(self) -> Sequence[Path]:
        # Making it refuses a wrong setting before any slide is touched.
        normalizer = self._normalizer()
        if isinstance(normalizer, ContextNormalizer):
            return [self.settings.model or normalizer.shipped_model]
        return [self.settings.template or Template.SHIPPED]

    def measure(self, scan: Scan) -> Findings:
        sample = sample_tissue(scan)
        try:
            table = self._normalizer(scan).fit(sample)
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
        if arrays and isinstance(network := self._normalizer(scan), ContextNormalizer):
            return InFull(network, Palette(arrays["colours"], arrays["glass"]))
        return None

    def _normalizer(self, scan: Scan | None = None) -> Normalizer:
        settings = self.settings
        return make_normalizer(
            normalizer_named(settings.method),
            settings.template,
            settings.model,
            max_gain=settings.max_gain,
            full=settings.full,
            # Without a scan this may be the daemon's own process, which must not start CUDA.
            opener=scan.model if scan else lambda path: open_model(path, "onnxruntime"),
        )

    def judge(self, findings: Findings) -> Iterator[Flag]:
        if cause := findings.parameters.get("declined"):
            yield note(f"The colours are not normalized: {cause}.")
