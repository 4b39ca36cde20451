"""DICOM that OpenSlide refuses, series that are not whole, and files that are no slides."""

import subprocess
import sys

import imagecodecs
import numpy as np
import pydicom
import pytest
from pydicom import uid

import stainqc
from stainqc import Box, DamagedSlide, UnsupportedSlide, open_slide
from support import formats
from support.formats import blurred, picture, section, write_dicom

SERIES = "1.2.3"


def distance(slide, expected, downsample=1):
    return np.abs(slide.read(slide.box, downsample).astype(int) - expected).mean()


def test_a_real_series_whose_header_and_frames_disagree_gives_its_source_pixels(real_data):
    with open_slide(real_data / "slides/cmu-1-small-region.svs") as source:
        expected = source.read(source.box)
    for path in (real_data / "formats/dicom-ybr-full").iterdir():
        with open_slide(path) as slide:
            assert slide.mpp == pytest.approx(0.499)
            assert distance(slide, expected) < 0.1


@pytest.mark.parametrize(
    "options",
    [
        {"PhotometricInterpretation": "YBR_FULL"},
        {"syntax": uid.JPEGLSLossless, "encode": imagecodecs.jpegls_encode},
        {"syntax": uid.UID("1.2.840.10008.1.2.4.201"), "encode": imagecodecs.htj2k_encode},
    ],
)
def test_what_openslide_refuses_is_read_with_its_levels(tmp_path, options):
    options = {"PhotometricInterpretation": "RGB"} | options
    fine, coarse = picture(512, 512), picture(128, 128, seed=1)
    write_dicom(tmp_path / "fine.dcm", fine, SERIES, **options)
    with open_slide(write_dicom(tmp_path / "coarse.dcm", coarse, SERIES, 2, **options)) as slide:
        assert (slide.mpp, slide.source.facts.scans) == (0.5, 1)
        assert distance(slide, fine) < 1.5 and distance(slide, coarse, 4) < 1.5


def test_a_stack_is_read_at_its_sharpest_plane_and_a_flaw_in_it_is_found(tmp_path):
    sharp = section(256, 256)
    path = write_dicom(tmp_path / "a.dcm", [blurred(sharp), sharp, blurred(sharp)], SERIES)
    with open_slide(path) as slide:
        assert slide.plane == 1 and distance(slide, sharp) < 4
    frame = imagecodecs.jpeg8_encode(sharp[:128, 128:].copy(), 95)
    path.write_bytes(path.read_bytes().replace(frame, formats.blank_the_middle(frame)))
    with open_slide(path) as slide:
        slide.read(slide.box)
        assert slide.unreadable == [Box(128, 0, 128, 128)]


def test_a_sparse_level_has_its_absent_tiles_unscanned(tmp_path):
    def placed(column, row):
        position, group = pydicom.Dataset(), pydicom.Dataset()
        position.ColumnPositionInTotalImagePixelMatrix = column + 1
        position.RowPositionInTotalImagePixelMatrix = row + 1
        position.ZOffsetInSlideCoordinateSystem = 0
        group.PlanePositionSlideSequence = [position]
        return group

    pixels = picture(256, 256)
    sparse = {
        "PhotometricInterpretation": "YBR_FULL",
        "DimensionOrganizationType": "TILED_SPARSE",
        "PerFrameFunctionalGroupsSequence": [placed(0, 0), placed(128, 0), placed(0, 128)],
    }
    path = write_dicom(tmp_path / "a.dcm", pixels, SERIES, kept=slice(3), **sparse)
    pixels[128:, 128:] = 255
    with open_slide(path) as slide:
        assert distance(slide, pixels) < 1.5
        assert [region.box for region in slide.unscanned().regions()] == [Box(128, 128, 128, 128)]


@pytest.mark.parametrize("width", [512, 256])
def test_two_scans_in_one_series_are_counted(tmp_path, width):
    write_dicom(tmp_path / "a.dcm", picture(512, 512), SERIES)
    with open_slide(write_dicom(tmp_path / "b.dcm", picture(width, width, 1), SERIES)) as slide:
        assert (slide.source.facts.scans, len(slide.source.facts.levels)) == (2, 1)


@pytest.mark.parametrize("total", [{"InConcatenationTotalNumber": 2}, {}])
@pytest.mark.parametrize("first_to_come", [0, 1])
def test_part_of_a_concatenation_is_incomplete_until_the_rest_comes(tmp_path, total, first_to_come):
    def write(part):
        numbers = {
            "ConcatenationUID": "1.2.9",
            "SOPInstanceUIDOfConcatenationSource": "1.2.8",
            "InConcatenationNumber": part + 1,
            "ConcatenationFrameOffsetNumber": 2 * part,
        }
        kept = slice(2 * part, 2 * part + 2)
        return write_dicom(tmp_path / f"{part}.dcm", pixels, SERIES, kept=kept, **numbers | total)

    pixels = picture(256, 256)
    with pytest.raises(DamagedSlide, match="incomplete"):
        open_slide(write(first_to_come))
    with open_slide(write(1 - first_to_come)) as slide:
        assert distance(slide, pixels) < 1.5


@pytest.mark.parametrize(
    "kind",
    [
        uid.MicroscopyBulkSimpleAnnotationsStorage,
        uid.Comprehensive3DSRStorage,
        uid.SegmentationStorage,
        uid.AdvancedBlendingPresentationStateStorage,
    ],
)
def test_an_annotation_or_report_is_no_slide_and_spoils_none(inbox, kind):
    slide = write_dicom(inbox / "slide.dcm", picture(128, 128), SERIES)
    for name, series in (("a.dcm", SERIES), ("no-extension", "1.2.4")):
        other = pydicom.Dataset()
        other.update({"SOPClassUID": kind, "SOPInstanceUID": "1.5", "SeriesInstanceUID": series})
        other.file_meta = pydicom.FileMetaDataset()
        other.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        other.save_as(inbox / name, enforce_file_format=True)
    assert stainqc.slide_files([inbox]) == stainqc.slide_files(inbox.iterdir()) == [slide]
    assert open_slide(slide).width == 128


def test_an_image_that_is_no_whole_slide_is_named(tmp_path):
    path = write_dicom(
        tmp_path / "a.dcm", picture(128, 128), SERIES, SOPClassUID=uid.CTImageStorage
    )
    with pytest.raises(UnsupportedSlide, match="CT Image"):
        open_slide(path)


def test_wsidicom_is_loaded_only_for_a_slide_that_needs_it(tmp_path):
    path = write_dicom(tmp_path / "a.dcm", picture(128, 128), SERIES)
    script = "import stainqc, sys; stainqc.open_slide(sys.argv[1]); exit('wsidicom' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 0
