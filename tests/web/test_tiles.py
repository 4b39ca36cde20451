import io
import os

import pytest
from PIL import Image

from stainqc import DamagedSlide, Settings
from stainqc.web.tiles import TileServer
from support.formats import write_tiff


def test_a_file_that_hangs_its_reader_holds_up_no_later_tile(tmp_path):
    os.mkfifo(tmp_path / "hung.tiff")  # as a share that has stopped answering
    reader = TileServer(Settings(deadline_seconds=2))
    try:
        with pytest.raises(DamagedSlide, match="not finished after 2 seconds"):
            reader.read(tmp_path / "hung.tiff", 0, 0, 0)
        with pytest.raises(FileNotFoundError):
            reader.read(tmp_path / "gone.tiff", 0, 0, 0)
        tile = reader.read(write_tiff(tmp_path / "a.tiff"), 0, 0, 0)
    finally:
        reader.close()
    assert Image.open(io.BytesIO(tile)).size == (512, 512)
