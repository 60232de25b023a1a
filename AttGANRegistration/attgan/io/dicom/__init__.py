"""The DICOM reader: series, their headers and their pixels."""
