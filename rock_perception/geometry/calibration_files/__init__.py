"""Other programs' calibration files, in and out. See docs/rig-file.md."""
