"""One HTML file that tells a reader without Python what the data show."""
