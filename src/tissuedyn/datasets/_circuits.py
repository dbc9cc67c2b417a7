"""Models with known behaviour."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from tissuedyn._data.checks import require_known
from tissuedyn._model import Model


class _Rule(NamedTuple):
    """A type's log-odds of division, as coefficients of ``log2(1 + count)`` of itself and of the other type."""

    intercept: float
    own: float
    own_squared: float
    other: float


_LOGISTIC = _Rule(intercept=-2.35762787, own=-0.203263, own_squared=-0.04507128, other=0)
_ALLEE = _Rule(intercept=-11.47087085, own=5.68428791, own_squared=-0.94738132, other=0)
_COMPETING = _Rule(intercept=-7.54073225, own=2.43260797, own_squared=-0.304076, other=-0.57014249)
_RULES = {
    "coexistence": (_LOGISTIC, _LOGISTIC),
    "threshold": (_ALLEE, _LOGISTIC),
    "double_threshold": (_ALLEE, _ALLEE),
    "exclusion": (_COMPETING, _COMPETING),
}

_FLARE = [
    [-4.369501648424073, 0.0655043982066631, -0.041954066323857786, -0.03797672531199616, -0.0006918139850856226,
     -0.00013444051258904575, -6.787604604776869e-05, 0.0002797515826275807, 0.0006154317266723994,
     0.0001574664325931935],
    [-4.052296286412237, 0.06801546914987235, -0.04087208894350656, -0.03656299348785461, -0.0006408597622042655,
     -0.00017942365729366986, -0.00034763045998091683, 0.0003751844977084865, 0.0008638828667328751,
     0.00014444147466722605],
    [-5.1383799995368635, 0.08881768074529912, 0.013370364460434322, -0.03307397662783298, -0.0005199636461964254,
     -0.0015384634051185788, -0.00037388246981421636, 3.287824631524835e-05, 0.0006692672001794261,
     0.00013781490098666377],
]  # fmt: skip


def circuit(name: Literal["coexistence", "threshold", "double_threshold", "exclusion"]) -> Model:
    """Get one of the four circuits of the types ``A`` and ``B`` in Fig. 2 of Somer et al.

    Parameters
    ----------
    name
        With the stable points in ``log2(1 + density)``:

        - ``"coexistence"``: (4, 4)
        - ``"threshold"``: (4, 4) and (0, 4)
        - ``"double_threshold"``: (4, 4), (4, 0), (0, 4) and (0, 0)
        - ``"exclusion"``: (6, 0), (0, 6) and (0, 0)

    Examples
    --------
    >>> td.datasets.circuit("threshold")
    Model(['A', 'B'])
    """
    require_known(name, _RULES, "circuits")
    a, b = _RULES[name]
    coefficients = [  # of 1, A, B, A^2, AB and B^2
        [a.intercept, a.own, a.other, a.own_squared, 0, 0],
        [b.intercept, b.other, b.own, 0, 0, b.own_squared],
    ]
    return Model.polynomial(["A", "B"], coefficients, death=0.02, transform="log")


def immune_flare(*, max_counts: Sequence[float] | Mapping[str, float] | None = None) -> Model:
    """Get the model of CD4 T, CD8 T and B cells that Somer et al. fitted to breast tumours (Fig. 4f).

    Enough CD4 cells set off a pulse, which B cells then shut down. The coefficients are those exported in the
    GitHub repository ``Pherenice1125/osdr``.

    Parameters
    ----------
    max_counts
        Maximal densities, which a spatial simulation needs, such as ``[70, 40, 45]``.

    Examples
    --------
    >>> pulse = td.sim.ode(td.datasets.immune_flare(), n_steps=500, initial=[40, 4, 1])
    >>> pulse.X.argmax(axis=0).tolist()
    [40, 151, 263]
    """
    return Model.polynomial(
        ["CD4", "CD8", "B"],
        _FLARE,
        death=[0.017182315971191974, 0.017512470180004337, 0.007705665291947037],
        max_division=[0.056309314069471775, 0.14119917561006085, 0.12068389193635096],
        max_counts=max_counts,
    )
