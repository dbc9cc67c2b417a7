"""The questions that say how far a fit can be trusted, and their answers."""
