"""The figures' look: the house style, under the user's matplotlibrc, under a paper's own style."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import matplotlib.style
from cycler import cycler

_OKABE_ITO = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#777777")
_HOUSE: dict[str, Any] = {
    "font.family": ["STIXGeneral", "DejaVu Sans"],  # both ship with matplotlib; STIX is set like Times
    "font.size": 9,
    "xtick.labelsize": "small",
    "ytick.labelsize": "small",
    "legend.fontsize": "small",
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0.3,
    "legend.labelspacing": 0.3,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.5,
    "axes.prop_cycle": cycler(color=_OKABE_ITO),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.titlesize": "medium",
    "axes.formatter.useoffset": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 4.5,
    "lines.markeredgewidth": 0.7,
    "hatch.linewidth": 0.4,
    "savefig.dpi": 200,
    "pdf.fonttype": 42,  # embedded TrueType: publishers refuse Type 3
}
_FIXED: dict[str, Any] = {
    "text.parse_math": False,  # a name may hold dollar signs
    "text.usetex": False,  # or anything else that TeX would run
    "axes.formatter.use_mathtext": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,  # a figure is laid out once, before its labels are placed
}


def settings_of(path: Path) -> dict[str, Any]:
    """What a matplotlibrc or a style sheet sets."""
    return dict(mpl.rc_params_from_file(path, use_default_template=False).items())  # type: ignore[arg-type]


def users_settings() -> dict[str, Any]:
    """Those of the matplotlibrc that matplotlib finds; none if that is its own."""
    path = Path(mpl.matplotlib_fname())
    return {} if path.parent == Path(mpl.get_data_path()) else settings_of(path)


@contextmanager
def house_style(settings: Mapping[str, Any] | None = None) -> Iterator[None]:
    """A context in which to draw and save figures. `settings` are rcParams that go over all others."""
    chosen: dict[Any, Any] = {**_HOUSE, **users_settings(), **(settings or {}), **_FIXED}
    chosen.pop("backend", None)
    with matplotlib.style.context("default"), mpl.rc_context(chosen):
        yield
