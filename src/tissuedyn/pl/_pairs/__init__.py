"""The three views of which types affect which: a matrix, a circuit, and effects against the radius."""
