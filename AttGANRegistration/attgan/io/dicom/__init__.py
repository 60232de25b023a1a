"""DICOM: series, their headers and their pixels; and structures, which are also written."""
