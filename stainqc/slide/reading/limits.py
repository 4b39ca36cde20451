"""Sizes past which a slide is refused before any pixel is read."""

from stainqc.errors import UnsupportedSlide

# A whole 75 × 50 mm glass at 0.125 µm a pixel is 600,000 × 400,000.
MAX_SIDE = 1_000_000
MAX_PIXELS = 250_000_000_000
# Scanners write tiles of 240 to 1,024 pixels, and a few converters 4,096.
MAX_TILE_SIDE = 8192
MAX_TILES = 8_000_000
# A plain image has no tiles, so all of it is held in memory.
MAX_PLAIN_PIXELS = 200_000_000
# Finer than any light microscope, or coarser than any thumbnail: such a tag is a default.
MIN_MPP, MAX_MPP = 0.1, 60.0


def check_size(width: int, height: int, max_pixels: int = MAX_PIXELS) -> None:
    if max(width, height) > MAX_SIDE or width * height > max_pixels:
        raise UnsupportedSlide(
            f"The image is {width:,} × {height:,} pixels; the limit for this kind of file is "
            f"{MAX_SIDE:,} a side and {max_pixels // 10**6:,} megapixels."
        )


def check_tiles(width: int, height: int, count: int) -> None:
    if max(width, height) > MAX_TILE_SIDE:
        raise UnsupportedSlide(
            f"The tiles are {width:,} × {height:,} pixels; the limit is {MAX_TILE_SIDE:,} a side."
        )
    if count > MAX_TILES:
        raise UnsupportedSlide(f"The image has {count:,} tiles; the limit is {MAX_TILES:,}.")
