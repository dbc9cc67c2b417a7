"""What is built on refits: resampling, held-out predictions, groups and flux."""
