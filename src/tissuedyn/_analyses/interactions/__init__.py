"""Which types affect which: the cells that are tested, the tables, the types to model, and the stored result."""
