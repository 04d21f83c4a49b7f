"""Data sets, and the loop of network and referee. Start at `loop`."""
