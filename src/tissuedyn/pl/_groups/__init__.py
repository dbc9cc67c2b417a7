"""The panels that compare groups of patients."""
