"""The header of one level of a whole-slide series. Of the source's, only an allow-list is taken."""

import hashlib
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version

from PIL import ImageCms
from pydicom import Dataset, FileMetaDataset
from pydicom.uid import JPEGBaseline8Bit, VLWholeSlideMicroscopyImageStorage
from pydicom.valuerep import format_number_as_ds

from stainqc.errors import UnsupportedSlide
from stainqc.slide.slide import Slide

from .jpeg_levels import JpegLevel

_MICRONS_PER_MM = 1000
# The standard wants the depth of focus, and no reader gives it.
_DEPTH_MICRONS = 1.0
_SHORT_STRING_SIGNS, _LONG_STRING_BYTES = 16, 64
# The standard requires these to be there, and lets them be empty.
_LEFT_EMPTY = ["PatientName", "PatientID", "PatientBirthDate", "PatientSex", "AccessionNumber"]
_LEFT_EMPTY += ["StudyDate", "StudyTime", "StudyID", "ReferringPhysicianName"]
_LEFT_EMPTY += ["AcquisitionContextSequence", "IssuerOfTheContainerIdentifierSequence"]


@dataclass(frozen=True)
class Series:
    """What a series says beside its pixels. The same keys always give the same UIDs."""

    key: str
    study_key: str
    container: str
    """What the glass is known by."""
    case: str | None = None
    derivation: str | None = None
    """How a corrected slide was made."""
    made_at: datetime = field(default_factory=lambda: datetime.now(UTC))

    def uid(self, role: str) -> str:
        return _uid(f"{self.key}/{role}")


def header_of(slide: Slide, series: Series, each: JpegLevel, stored_bytes: int) -> Dataset:
    if slide.mpp_xy is None:
        raise UnsupportedSlide("DICOM needs the slide's scale, which is unknown. Set `mpp`.")
    header = _item(**dict.fromkeys(_LEFT_EMPTY))
    header.update(_of_series(series))
    header.update(_of_optics(slide))
    header.update(_of_level(series, each, slide.mpp_xy))
    ratio = 3 * each.tile_count * each.tile_size**2 / max(stored_bytes, 1)
    header.LossyImageCompressionRatio = f"{ratio:.4g}"
    header.file_meta = FileMetaDataset()
    header.file_meta.TransferSyntaxUID = JPEGBaseline8Bit
    return header


def _of_series(series: Series) -> Dataset:
    container, made_at = _long_string(series.container), series.made_at
    specimen = _item(
        SpecimenIdentifier=container,
        SpecimenUID=series.uid("specimen"),
        IssuerOfTheSpecimenIdentifierSequence=[],
        SpecimenPreparationSequence=[],
    )
    common = _item(
        SpecificCharacterSet="ISO_IR 192",
        SOPClassUID=VLWholeSlideMicroscopyImageStorage,
        Modality="SM",
        StudyInstanceUID=_uid(series.study_key),
        SeriesInstanceUID=series.uid("series"),
        SeriesNumber=1,
        PyramidUID=series.uid("pyramid"),
        FrameOfReferenceUID=series.uid("frame of reference"),
        PositionReferenceIndicator="SLIDE_CORNER",
        DimensionOrganizationSequence=[_item(DimensionOrganizationUID=series.uid("dimensions"))],
        DimensionOrganizationType="TILED_FULL",
        ContainerIdentifier=container,
        ContainerTypeCodeSequence=_code("433466003", "SCT", "Microscope slide"),
        SpecimenDescriptionSequence=[specimen],
        SpecimenLabelInImage="NO",
        BurnedInAnnotation="NO",
        # These may not be empty, and the scanner's own could lead to the patient.
        Manufacturer="stainqc",
        ManufacturerModelName="stainqc",
        DeviceSerialNumber="none",
        SoftwareVersions=version("stainqc"),
        AcquisitionDateTime=f"{made_at:%Y%m%d%H%M%S}",
        ContentDate=f"{made_at:%Y%m%d}",
        ContentTime=f"{made_at:%H%M%S}",
        TimezoneOffsetFromUTC="+0000",
    )
    if series.case and len(case := _long_string(series.case)) <= _SHORT_STRING_SIGNS:
        common.AccessionNumber = case
    if series.derivation:
        common.SeriesDescription = "Corrected by stainqc for research; not the original scan"
        common.DerivationDescription = series.derivation[:1024]
    return common


def _of_optics(slide: Slide) -> Dataset:
    facts = slide.source.facts
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    path = _item(
        OpticalPathIdentifier="1",
        IlluminationTypeCodeSequence=_code("111744", "DCM", "Brightfield illumination"),
        IlluminationColorCodeSequence=_code("414298005", "SCT", "Full Spectrum"),
        ICCProfile=facts.icc_profile or srgb,
    )
    if facts.magnification:
        path.ObjectiveLensPower = format_number_as_ds(float(facts.magnification))
    return _item(
        OpticalPathSequence=[path],
        NumberOfOpticalPaths=1,
        FocusMethod="AUTO",
        ExtendedDepthOfField="NO",
        TotalPixelMatrixFocalPlanes=1,
    )


def _of_level(series: Series, each: JpegLevel, mpp_xy: tuple[float, float]) -> Dataset:
    level = each.level
    origin = "DERIVED" if series.derivation or level.index else "ORIGINAL"
    kind = [origin, "PRIMARY", "VOLUME", "RESAMPLED" if level.index else "NONE"]
    across, down = (
        mpp * step / _MICRONS_PER_MM for mpp, step in zip(mpp_xy, each.reduction, strict=True)
    )
    measures = _item(
        PixelSpacing=[format_number_as_ds(down), format_number_as_ds(across)],
        SliceThickness=_DEPTH_MICRONS / _MICRONS_PER_MM,
    )
    shared = _item(
        PixelMeasuresSequence=[measures],
        WholeSlideMicroscopyImageFrameTypeSequence=[_item(FrameType=kind)],
        OpticalPathIdentificationSequence=[_item(OpticalPathIdentifier="1")],
    )
    corner = _item(XOffsetInSlideCoordinateSystem=0, YOffsetInSlideCoordinateSystem=0)
    return _item(
        SOPInstanceUID=series.uid(f"level {level.index}"),
        InstanceNumber=level.index + 1,
        ImageType=kind,
        VolumetricProperties="VOLUME",
        SharedFunctionalGroupsSequence=[shared],
        ImagedVolumeWidth=level.width * across,
        ImagedVolumeHeight=level.height * down,
        ImagedVolumeDepth=_DEPTH_MICRONS,
        TotalPixelMatrixColumns=level.width,
        TotalPixelMatrixRows=level.height,
        TotalPixelMatrixOriginSequence=[corner],
        # With the label on the left, as most scanners show a slide.
        ImageOrientationSlide=[0, -1, 0, -1, 0, 0],
        NumberOfFrames=each.tile_count,
        Rows=each.tile_size,
        Columns=each.tile_size,
        SamplesPerPixel=3,
        # The standard has this one name for YCbCr in a whole slide, however it is subsampled.
        PhotometricInterpretation="RGB" if each.style.rgb else "YBR_FULL_422",
        PlanarConfiguration=0,
        BitsAllocated=8,
        BitsStored=8,
        HighBit=7,
        PixelRepresentation=0,
        LossyImageCompression="01",
        LossyImageCompressionMethod="ISO_10918_1",
    )


def _item(**values: object) -> Dataset:
    item = Dataset()
    for keyword, value in values.items():
        setattr(item, keyword, value)
    return item


def _code(value: str, scheme: str, meaning: str) -> list[Dataset]:
    return [_item(CodeValue=value, CodingSchemeDesignator=scheme, CodeMeaning=meaning)]


def _long_string(words: str) -> str:
    """A backslash would part it into several values."""
    plain = "".join(sign if sign.isprintable() and sign != "\\" else "_" for sign in words)
    return plain.encode()[:_LONG_STRING_BYTES].decode(errors="ignore").strip() or "unknown"


def _uid(key: str) -> str:
    """The root 2.25 is anyone's who follows it with a UUID."""
    return f"2.25.{uuid.UUID(bytes=hashlib.sha256(key.encode()).digest()[:16], version=4).int}"
