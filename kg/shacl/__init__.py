"""The machinery behind `shapes` and `validation`."""
