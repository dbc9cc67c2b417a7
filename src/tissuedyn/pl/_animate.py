"""A simulated tissue as a film."""

from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes

from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, table
from tissuedyn._data.results import simulated
from tissuedyn.pl._common import cells, figure
from tissuedyn.pl._common.docs import plot_docs
from tissuedyn.pl._common.notes import notes
from tissuedyn.pl._common.palette import Palette
from tissuedyn.pl._common.scenes import Scene, is_simulation, simulated_scenes

if TYPE_CHECKING:
    from matplotlib.animation import FuncAnimation


@plot_docs
def animate(
    data: Data,
    image: str | None = None,
    *,
    replicate: int = 0,
    color: str = "cell_type",
    hours_per_step: float | None = None,
    fps: float = 5,
    palette: Palette = None,
    table_key: str | None = None,
    ax: Axes | None = None,
) -> "FuncAnimation":
    """Play a simulated tissue, a frame per saved time.

    Parameters
    ----------
    data
        A result of :func:`tissuedyn.sim.tissue`.
    image
        The image, by default the first.
    replicate
        The replicate.
    {cell_colors}
    {hours}
    fps
        Frames per second.
    {palette}
    {table_key}
    {ax}

    Returns
    -------
    A matplotlib animation. Write it with ``.save("tissue.gif")``, or show it in a notebook with
    ``IPython.display.HTML(animation.to_jshtml())``.

    Examples
    --------
    >>> cells = td.sim.tissue(adata, n_steps=2, images=["image_0"], rng=0)
    >>> html = td.pl.animate(cells).to_jshtml()
    """
    from matplotlib.animation import FuncAnimation

    milliseconds = 1000 / checks.number(fps, "fps", strict=True)
    adata = table(data, table_key)
    if not is_simulation(adata):
        raise ValueError("These cells are a snapshot, without times. Run sim.tissue first, and pass its result.")
    frames = simulated.Frames.read(adata, "data")
    images = None if image is None else [image]
    scenes, coloring = simulated_scenes(frames, images, frames.times, replicate, color, palette)
    with figure.panel(ax, cells.SIZE_ALONE) as ax:
        dots = cells.prepare(ax, scenes)

        def show(scene: Scene) -> Any:
            cells.show(ax, dots, scene, coloring, hours_per_step)

        show(scenes[0])
        cells.add_legend(ax, scenes, coloring, color)
        notes(ax, *simulated.caveats(adata))
    return FuncAnimation(ax.figure, show, scenes, interval=milliseconds)
