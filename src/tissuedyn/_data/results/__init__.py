"""Write and read back each kind of result."""
