"""Numerics on arrays alone."""
