"""The endings of slide files. Searching a folder needs these, and none of the decoders."""

from stainqc.slide.reading.reader import added_readers
from stainqc.slide.reading.unsupported import FOREIGN_FORMATS

from .parts import HAMAMATSU_INDEXES, MIRAX

PLAIN = (".png", ".jpg", ".jpeg")
TIFF = (".svs", ".tif", ".tiff", ".btf", ".tf2", ".tf8", ".qptiff")
VENDOR = (".ndpi", ".scn", ".svslide", ".bif", ".czi", ".avs", MIRAX, *HAMAMATSU_INDEXES)
# With those that cannot be read: a lab that drops such a file in should be told so.
_BUILT_IN = frozenset((*PLAIN, *TIFF, *VENDOR, *FOREIGN_FORMATS))


def slide_extensions() -> frozenset[str]:
    return _BUILT_IN.union(*(reader.extensions for reader in added_readers()))
