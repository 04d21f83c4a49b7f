"""From maps and layers to a scene. Start at `regions`."""
