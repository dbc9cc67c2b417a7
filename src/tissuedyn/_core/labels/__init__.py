"""From a marker's intensity to a label per cell."""
