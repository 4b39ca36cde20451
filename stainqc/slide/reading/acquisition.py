"""Which scanner made a slide, and when, from metadata under OpenSlide's names."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta

DICOM_KEYWORDS = (
    "ManufacturerModelName",
    "DeviceSerialNumber",
    "AcquisitionDateTime",
    "TimezoneOffsetFromUTC",
)
_MODELS = (
    "aperio.ScannerType",
    "dicom.ManufacturerModelName",
    "hamamatsu.Product",
    "leica.device-model",
    "mirax.NONHIERLAYER_0_SECTION.SCANNER_HARDWARE_VERSION",
    "ome.Model",
    "philips.DICOM_MANUFACTURERS_MODEL_NAME",
    "ventana.ScannerModel",
    "tiff.Model",
)
_SERIAL_NUMBERS = (
    "aperio.ScanScope ID",
    "dicom.DeviceSerialNumber",
    "hamamatsu.NDP.S/N",
    "huron.DeviceID",
    "mirax.NONHIERLAYER_0_SECTION.SCANNER_HARDWARE_ID",
    "ome.SerialNumber",
    "philips.DICOM_DEVICE_SERIAL_NUMBER",
    "ventana.UnitNumber",
)
# De-identifiers overwrite a value with as many zeros or crosses, and converters make one up.
_BLANKED = re.compile(r"[0x*\s-]*|unknown|anonymi[sz]ed", re.IGNORECASE)
_LONGEST_NAME = 80
_DICOM_TIME = ("%Y%m%d%H%M%S", "%Y%m%d%H%M%S.%f")
# The properties that together state the time, its layouts, and the property that has its zone.
_TIMES = (
    (
        ("aperio.Date", "aperio.Time"),
        ("%m/%d/%y %H:%M:%S", "%m/%d/%Y %H:%M:%S"),
        "aperio.Time Zone",
    ),
    (("dicom.AcquisitionDateTime",), _DICOM_TIME, "dicom.TimezoneOffsetFromUTC"),
    (("philips.DICOM_ACQUISITION_DATETIME",), _DICOM_TIME, ""),
    (("mirax.GENERAL.SLIDE_CREATIONDATETIME",), ("%d/%m/%Y %H:%M:%S",), ""),
    (("leica.creation-date",), (), ""),
    (("zeiss.Information.Image.AcquisitionDateAndTime",), (), ""),
    (("ome.AcquisitionDate",), (), ""),
    (("tiff.DateTime",), ("%Y:%m:%d %H:%M:%S",), ""),
)
_FIRST_SCANNERS = datetime(1995, 1, 1, tzinfo=UTC)
# A scanner that states no zone may be in any.
_ZONE_SLACK = timedelta(days=1)


def scanner_of(properties: Mapping[str, str]) -> str | None:
    """Its model and serial number, as far as they are stated."""
    parts = [
        next((text for key in keys if (text := _stated(properties.get(key, "")))), "")
        for keys in (_MODELS, _SERIAL_NUMBERS)
    ]
    return " ".join(filter(None, parts))[:_LONGEST_NAME] or None


def scan_time_of(properties: Mapping[str, str]) -> datetime | None:
    """In UTC. A time with no zone is taken for this machine's, and an impossible one for none."""
    for keys, layouts, zone_key in _TIMES:
        text = " ".join(properties.get(key, "").strip() for key in keys)
        zone = properties.get(zone_key, "").strip().removeprefix("GMT")
        with suppress(ValueError, OverflowError):
            if moment := _if_possible(_parsed(text, layouts, zone)):
                return moment
    return None


def written_at(timestamp: float) -> datetime | None:
    """A file's own time, which stands in for one that it does not state."""
    with suppress(ValueError, OverflowError, OSError):
        return _if_possible(datetime.fromtimestamp(timestamp, UTC))
    return None


def _if_possible(moment: datetime) -> datetime | None:
    moment = moment.astimezone(UTC)
    return moment if _FIRST_SCANNERS < moment < datetime.now(UTC) + _ZONE_SLACK else None


def _stated(text: str) -> str:
    words = " ".join("".join(filter(str.isprintable, text.partition(";")[0])).split())
    return "" if _BLANKED.fullmatch(words) else words


def _parsed(text: str, layouts: tuple[str, ...], zone: str) -> datetime:
    """With no layouts, it is ISO 8601."""
    if not layouts:
        return datetime.fromisoformat(text)
    for layout in layouts if text.strip() else ():
        for stated, ending in ((text + zone, "%z"), (text, "%z"), (text, "")):
            with suppress(ValueError):
                return datetime.strptime(stated, layout + ending)
    raise ValueError(text)
