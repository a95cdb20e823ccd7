"""The working loop: run, review, correct, repair and check."""
