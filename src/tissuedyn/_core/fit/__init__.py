"""From labelled cells to a model: the regression, its penalty and its tests."""
