"""The plane of two types' densities, and the layers that are drawn on it."""
