"""Grids, their file formats, and the fields computed on them."""
