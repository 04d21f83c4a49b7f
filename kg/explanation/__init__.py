"""The parts of an explanation: what was observed, which axioms clash, and what would fit instead."""
