"""Tissues that grow cell by cell."""
