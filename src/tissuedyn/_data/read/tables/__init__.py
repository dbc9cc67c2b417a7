"""Tables of cells as files and DataFrames, on their way to an AnnData."""
