"""Keep a plot inside the axes that it was given.

The axes get a locator, which matplotlib asks for their place whenever it lays out or draws the figure. So the plot
follows a later ``tight_layout``, a new figure size or another file format. Lengths are in pixels, and type in points.
"""
