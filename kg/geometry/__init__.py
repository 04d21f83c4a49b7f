"""Outlines, metres on the ground, and the geometry behind GeoSPARQL."""
