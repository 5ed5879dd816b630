"""This reads DICOM by the standard's Ophthalmic Tomography modules. It starts in `reader`."""
