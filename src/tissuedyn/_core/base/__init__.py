"""What every subject of the core stands on: the layout of types, the log scale, sorting and threads."""
