"""The work behind ``tl`` and ``sim``: from opened data to the tables that they store. Nothing here writes."""
