"""DICOM slides, which are a series of files in one folder."""
