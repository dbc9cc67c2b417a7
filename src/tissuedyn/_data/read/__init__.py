"""Read and check what the user brings: containers, columns and geometry."""
