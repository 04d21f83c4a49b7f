"""Pellet's verdict on regions, by abstraction refinement. Start at `judge`."""
