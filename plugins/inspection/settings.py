"""The settings that the three stages share."""

from pathlib import Path
from typing import ClassVar

from pydantic import FilePath

from stainqc import StageSettings, check_model

from .networks.maps import CLOSE_UP_MODEL, OVERVIEW_MODEL


class NetworkSettings(StageSettings):
    needed_maps: ClassVar[tuple[str, ...]]

    model: FilePath | None = None
    """A model made by `stainqc train` for this stage, in place of the one that ships."""
    close_up_model: FilePath | None = None
    """A model made by `stainqc train close-up`, in place of the one that ships."""

    def model_post_init(self, _: object) -> None:
        for name in self.needed_maps:
            check_model(self.model, OVERVIEW_MODEL, maps=name)
        check_model(self.close_up_model, CLOSE_UP_MODEL, tile_maps="ink")

    @property
    def networks(self) -> tuple[Path, Path]:
        """The overview's model and the close-up one."""
        return self.model or OVERVIEW_MODEL, self.close_up_model or CLOSE_UP_MODEL
