"""Pictures of a run, for the viewer and the report."""
