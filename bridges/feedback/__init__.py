"""From a verdict to shadows, heights and input channels. Start at `channels`."""
