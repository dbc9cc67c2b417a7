"""What all plots share: figures, style, notes, and the model that they draw."""
