"""What happened in a run: as figures, as plain warnings, and as a page."""
