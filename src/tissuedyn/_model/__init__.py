"""The public model. Only this folder may touch its private fields."""

from tissuedyn._model.model import Model

__all__ = ["Model"]
