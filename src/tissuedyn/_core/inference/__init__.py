"""What is built on refits: resampling, held-out predictions and groups."""
