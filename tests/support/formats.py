"""Small files in scanners' formats."""

import struct

import cv2
import imagecodecs
import numpy as np
import pydicom
import tifffile
from PIL import ImageCms
from pydicom.encaps import encapsulate
from pydicom.uid import JPEGBaseline8Bit, VLWholeSlideMicroscopyImageStorage, generate_uid

from stainqc import Box, resize

PATIENT = "Zebediah Quux"


def picture(width=700, height=500, seed=0, brightness=190):
    """Smooth blotches, which JPEG keeps well."""
    coarse = np.random.default_rng(seed).integers(-50, 50, (height // 40 + 2, width // 40 + 2, 3))
    return resize((brightness + coarse).clip(0, 255).astype(np.uint8), (height, width))


def section(width=768, height=512, seed=0):
    """Pink and purple with fine detail, as stained tissue has."""
    noise = np.random.default_rng(seed).random((height // 4, width // 4, 1))
    colours = noise * (240, 200, 225) + (1 - noise) * (150, 80, 170)
    return resize(colours.astype(np.uint8), (height, width))


def blurred(pixels):
    return cv2.GaussianBlur(pixels, (0, 0), 2)


def label(width=400, height=400, paper=(240, 240, 240)):
    pixels = np.full((height, width, 3), paper, np.uint8)
    return cv2.putText(pixels, "QUUX 1962", (20, height // 2), 0, width / 220, (0, 0, 0), 4)


def write_ome(path, *images, tile=(256, 256), **options):
    """Each image is its pixels and its metadata, and gets one reduced level in a SubIFD."""
    options = {"tile": tile, "compression": "jpeg", "photometric": "rgb"} | options
    with tifffile.TiffWriter(path, ome=True) as tiff:
        for pixels, metadata in images:
            axes = metadata.get("axes", "YXS")
            small = pixels[tuple(slice(None, None, 4 if axis in "YX" else 1) for axis in axes)]
            tiff.write(pixels, subifds=1, metadata=metadata | {"axes": axes}, **options)
            tiff.write(small, subfiletype=1, metadata=None, **options)
    return path


def czi_bytes(pixels, compression=0):
    """A Zeiss CZI file of one tile. Compression 4 claims JPEG XR."""

    def segment(kind, body):
        padded = body + bytes(-len(body) % 32)
        return struct.pack("<16sqq", kind, len(padded), len(body)) + padded

    height, width, _ = pixels.shape
    start = 32 + 512
    entry = struct.pack("<2siqii6xi", b"DV", 3, start, 0, compression, 2) + b"".join(
        struct.pack("<4siifi", axis, 0, side, 0, side)
        for axis, side in ((b"X", width), (b"Y", height))
    )
    head = (struct.pack("<iiq", 0, 0, pixels.size) + entry).ljust(256, b"\0")
    tile = segment(b"ZISRAWSUBBLOCK", head + pixels[..., ::-1].tobytes())
    sizes = f"<Image><SizeX>{width}</SizeX><SizeY>{height}</SizeY></Image>"
    xml = f"<ImageDocument><Metadata><Information>{sizes}</Information></Metadata></ImageDocument>"
    metadata = segment(b"ZISRAWMETADATA", struct.pack("<i252x", len(xml)) + xml.encode())
    listed = struct.pack("<i124x", 1) + entry
    directory = segment(b"ZISRAWDIRECTORY", listed)
    attachments = segment(b"ZISRAWATTDIR", bytes(256))
    places = (start + len(tile) + len(metadata), start + len(tile))
    header = struct.pack("<ii44xqqiq", 1, 0, *places, 0, places[0] + len(directory)).ljust(
        512, b"\0"
    )
    return segment(b"ZISRAWFILE", header) + tile + metadata + directory + attachments


def write_tiff(path, pixels=None, *, mpp=0.5, steps=(1,), flagged=True, **options):
    pixels = picture() if pixels is None else pixels
    options = {"tile": (256, 256), "compression": "jpeg", "metadata": None} | options
    path.parent.mkdir(parents=True, exist_ok=True)
    with tifffile.TiffWriter(path) as tiff:
        for step in steps:
            level = resize(pixels, tuple(int(side / step) for side in pixels.shape[:2]))
            across, down = (mpp, mpp) if np.isscalar(mpp) else mpp or (None, None)
            scale = (
                {"resolution": (1e4 / across, 1e4 / down), "resolutionunit": "CENTIMETER"}
                if mpp
                else {}
            )
            tiff.write(level, subfiletype=int(step > 1 and flagged), **scale | options)
    return path


def write_svs(path, pixels=None, description="AppMag = 20|MPP = 0.5", **options):
    """With a patient's name in the description, and a pure green label and macro image."""
    pixels = picture() if pixels is None else pixels
    header, marker = "Aperio Image Library v12\n", np.full((200, 200, 3), (0, 255, 0), np.uint8)
    options = {"tile": (240, 240), "compression": "jpeg", "metadata": None} | options
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(pixels, description=f"{header}scan|{description}|Title = {PATIENT}", **options)
        for name, kind in (("thumbnail", 0), ("label", 1), ("macro", 9)):
            tiff.write(
                marker, description=f"{header}{name} {PATIENT}", subfiletype=kind, metadata=None
            )
    return path


def overwrite_tile(path, index, change, page=0):
    """`change` takes the tile's bytes and gives as many again."""
    with tifffile.TiffFile(path) as tiff:
        offset, size = tiff.pages[page].dataoffsets[index], tiff.pages[page].databytecounts[index]
    with path.open("r+b") as file:
        file.seek(offset)
        changed = change(file.read(size))
        file.seek(offset)
        file.write(changed)


def garble(tile):
    """Undecodable, yet with its start and end markers in place."""
    return tile[:4] + b"\xff" * (len(tile) - 6) + tile[-2:]


def blank_the_middle(data):
    """As a lost disk block does. A lenient decoder gives a wrong picture and no error."""
    start, end = len(data) * 6 // 10, len(data) * 8 // 10
    return data[:start] + bytes(end - start) + data[end:]


def drop_tiles(path, indexes, page=0):
    with tifffile.TiffFile(path, mode="r+b") as tiff:
        for name in ("TileOffsets", "TileByteCounts"):
            tag = tiff.pages[page].tags[name]
            tag.overwrite([0 if at in indexes else value for at, value in enumerate(tag.value)])


def mirax_files(name, pixels, canvas=(8, 8), start=(3, 2)):
    """A MIRAX slide's files by path, in the order that a scanner writes them.

    `pixels` lie `start` tiles into a `canvas` of 256-pixel tiles that is otherwise empty.
    """
    whole, data, records = Box(0, 0, pixels.shape[1], pixels.shape[0]), [b"head", b"head"], b""
    tiles = list(whole.tiles(256))
    for number, tile in enumerate(tiles):
        stream, file = imagecodecs.jpeg8_encode(pixels[tile.within(whole)].copy(), 95), number % 2
        index = (start[1] + tile.y // 256) * canvas[0] + start[0] + tile.x // 256
        records += struct.pack("<4i", index, len(data[file]), len(stream), file)
        data[file] += stream
    head = b"01.02" + b"f" * 32
    pointers = (len(head) + 8, 0, len(head) + 12, 0, len(head) + 20, len(tiles), 0)
    slidedat = f"""[GENERAL]
SLIDE_ID = {"f" * 32}
SLIDE_NAME = {PATIENT}
IMAGENUMBER_X = {canvas[0]}
IMAGENUMBER_Y = {canvas[1]}
OBJECTIVE_MAGNIFICATION = 20
[HIERARCHICAL]
HIER_COUNT = 1
NONHIER_COUNT = 0
INDEXFILE = Index.dat
HIER_0_NAME = Slide zoom level
HIER_0_COUNT = 1
HIER_0_VAL_0_SECTION = LEVEL_0
[DATAFILE]
FILE_COUNT = 2
FILE_0 = Data0000.dat
FILE_1 = Data0001.dat
[LEVEL_0]
IMAGE_CONCAT_FACTOR = 0
OVERLAP_X = 0
OVERLAP_Y = 0
MICROMETER_PER_PIXEL_X = 0.5
MICROMETER_PER_PIXEL_Y = 0.5
IMAGE_FILL_COLOR_BGR = 16777215
DIGITIZER_WIDTH = 256
DIGITIZER_HEIGHT = 256
IMAGE_FORMAT = JPEG
"""
    return {
        f"{name}.mrxs": imagecodecs.jpeg8_encode(pixels[:64, :64].copy()),
        f"{name}/Slidedat.ini": slidedat.replace("\n", "\r\n").encode("utf-8-sig"),
        f"{name}/Index.dat": head + struct.pack("<7i", *pointers) + records,
        f"{name}/Data0000.dat": data[0],
        f"{name}/Data0001.dat": data[1],
    }


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder / next(iter(files))


def write_dicom(
    path,
    pixels,
    series,
    mpp=0.5,
    flavour="VOLUME",
    tile=128,
    quality=95,
    *,
    encode=None,
    syntax=JPEGBaseline8Bit,
    kept=slice(None),
    **attributes,
):
    """One level of a series. Its sides are multiples of the tile. A list is of focal planes."""
    planes = pixels if isinstance(pixels, list) else [pixels]
    whole = Box(0, 0, planes[0].shape[1], planes[0].shape[0])
    encode = encode or (lambda frame: imagecodecs.jpeg8_encode(frame, quality))
    tiles = [plane[box.within(whole)].copy() for plane in planes for box in whole.tiles(tile)]
    frames = list(map(encode, tiles[kept]))
    measures, shared, level = pydicom.Dataset(), pydicom.Dataset(), pydicom.Dataset()
    measures.PixelSpacing = [mpp / 1000] * 2
    measures.SpacingBetweenSlices = 0.001
    shared.PixelMeasuresSequence = [measures]
    level.update(
        {
            "SOPClassUID": VLWholeSlideMicroscopyImageStorage,
            "SOPInstanceUID": generate_uid(),
            "SeriesInstanceUID": series,
            "StudyInstanceUID": "1.2",
            "PatientName": PATIENT,
            "ImageType": ["ORIGINAL", "PRIMARY", flavour, "NONE"],
            "DimensionOrganizationType": "TILED_FULL",
            "SharedFunctionalGroupsSequence": [shared],
            "TotalPixelMatrixColumns": whole.width,
            "TotalPixelMatrixRows": whole.height,
            "TotalPixelMatrixFocalPlanes": len(planes),
            "NumberOfFrames": len(frames),
            "Rows": tile,
            "Columns": tile,
            "SamplesPerPixel": 3,
            "PlanarConfiguration": 0,
            "PhotometricInterpretation": "YBR_FULL_422",
            "BitsAllocated": 8,
            "BitsStored": 8,
            "HighBit": 7,
            "PixelRepresentation": 0,
            "PixelData": encapsulate(frames),
        }
        | attributes
    )
    level["PixelData"].VR, level["PixelData"].is_undefined_length = "OB", True
    level.file_meta = pydicom.FileMetaDataset()
    level.file_meta.TransferSyntaxUID = syntax
    path.parent.mkdir(parents=True, exist_ok=True)
    level.save_as(path, enforce_file_format=True)
    return path


def wide_gamut_profile():
    """sRGB's profile with its primaries pushed outward."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    wide = {b"rXYZ": (0.7977, 0.288, 0), b"gXYZ": (0.1352, 0.7119, 0), b"bXYZ": (0.0313, 0, 0.8249)}
    for tag, primary in wide.items():
        (offset,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, offset + 8, *(round(part * 65536) for part in primary))
    return bytes(profile)
