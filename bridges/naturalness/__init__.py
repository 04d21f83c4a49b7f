"""The measurements behind `cne`."""
