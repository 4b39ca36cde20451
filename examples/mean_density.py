"""A normalization method. `method = "mean_density"` under `[stage.normalize]` selects it."""

from stainqc import hookimpl
from stainqc.colour import ColourMap, Normalizer, Palette, Sample, optical_density, transmitted


class MeanDensity(Normalizer):
    """Matches the tissue's mean optical density in red, green and blue."""

    name = "mean_density"

    def mapping(self, sample: Sample, target: Palette) -> ColourMap:
        gains = self.capped(target.density.mean(axis=0) / sample.density.mean(axis=0))
        return lambda colours: transmitted(gains * optical_density(colours, sample.glass))


@hookimpl
def stainqc_normalizers() -> list[type[Normalizer]]:
    return [MeanDensity]
