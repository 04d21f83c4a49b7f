"""Rasters, vectors and tables, in and out."""
