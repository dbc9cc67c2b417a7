"""The one place that reads and checks AnnData or SpatialData, and that knows the stored format."""
