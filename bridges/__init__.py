"""Between pixels and knowledge: maps to regions, verdicts to channels, and the referee loop."""
