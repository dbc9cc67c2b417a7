"""Each neighbour's effect on a type's division: its slope, whether that can be tested, and its range."""
