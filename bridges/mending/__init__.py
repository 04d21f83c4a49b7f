"""The search behind `repair`, on pixels. Start at `repairer`."""
