"""Who is whose neighbour: counting, outlines and borders."""
