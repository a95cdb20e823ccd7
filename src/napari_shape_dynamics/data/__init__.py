"""Whatever the user hands in, as plain types: movies, calibration, painted objects and outlines."""
