"""Reads modes from finished outlines, whoever made them."""
