"""The outlines of a movie, and the labels and tables that are made from them."""
