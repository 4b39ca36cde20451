"""Pyramids in tiled TIFF, OME-TIFF and DICOM, with JPEG tiles copied wherever they can be."""
