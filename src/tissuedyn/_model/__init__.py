"""The public model, and what is worked out from its equations and its evidence together.

Only this folder touches a private field of `Model`.
"""

from tissuedyn._model.model import Model

__all__ = ["Model"]
