"""The figures of one problem: which algorithms share one, and what it is called."""

import math
import re
from collections.abc import Callable, Container, Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pepd_pymoo.plotting._common import capital, line_style
from pepd_pymoo.study._format import SHARES, further_columns
from pepd_pymoo.study._results import StudyResults
from pepd_pymoo.study.report import _figures
from pepd_pymoo.study.report._canvas import Gallery, Picture, Styles, picture
from pepd_pymoo.study.report._curves import attainment_surfaces, mean_front
from pepd_pymoo.study.report._figures import View
from pepd_pymoo.study.report._measures import counted, error_label
from pepd_pymoo.study.report._sample import Sample

_MOST_LINES = 7  # in one figure, since there are so many colours
_AXES = {"size": "Members", "cost": "Cost", "diversity": "Diversity penalty", "margin": "Margin"}
_ERRORS = ["validation_error", "test_error"]
_FRONTS = (
    "Fronts, {}. A line follows the subset of least validation error within each "
    "limit; below, the same subsets face the test rows. A marker is an algorithm's own "
    "choice, filled if its vote is weighted. Grey lines belong to the other figures."
)
_ATTAINMENT = (
    "Attainment surfaces over {}. At least half of the runs "
    "reach the line. The band runs from what the best run reaches to what every run does. "
    "Grey lines are the other algorithms' medians."
)
_CONVERGENCE = (
    "Convergence of the validation hypervolume, {}. A band is one standard deviation "
    "to either side, and a marker shows where the longest run ended. "
    "The axes leave out the first climb, to show the final differences."
)


def galleries(
    stem: str, results: StudyResults, sample: Sample, runs: pd.DataFrame
) -> Iterator[Gallery]:
    """Yield the fronts first, then the attainment surfaces, then the convergence."""
    problem = runs["problem"].iloc[0]
    keys = runs[["algorithm", "seed", "fold", "split"]]
    fronts = results.fronts(problem).merge(keys)
    traces = results.traces(problem).merge(keys)
    everyone = set(runs["algorithm"])
    traced = _with_several_rows(traces)
    lines = traced | _with_several_rows(fronts)  # The others offer one subset, and are points.
    if not lines and len(everyone) == 1:
        return  # One point compares nothing.
    names = sorted(sample.algorithms, key=lambda name: name not in sample.searches)
    weighted = set(runs.loc[runs["weighted"], "algorithm"])

    def draw_all(
        name: str, draw: Callable[..., Figure], data: object, shown: set[str]
    ) -> list[Picture]:
        return [
            picture(f"{stem}-{name}" + (f"-{number}" if number > 1 else ""), draw, data, styles)
            for number, styles in enumerate(_styled(names, shown, weighted), start=1)
        ]

    views = {suffix: _view(x, runs, fronts, lines) for suffix, x in _x_columns(runs).items()}
    n_splits = runs["split"].nunique()
    mean = f"as means over {n_splits} splits" if n_splits > 1 else "on one split"
    for suffix, view in views.items():
        pictures = draw_all(f"fronts{suffix}", _figures.draw_fronts, view, everyone)
        yield Gallery(_FRONTS.format(mean), pictures)
    if lines and n_splits > 1:
        for suffix, view in views.items():
            pictures = draw_all(f"attainment{suffix}", _figures.draw_attainment, view, lines)
            yield Gallery(_ATTAINMENT.format(counted(n_splits, "split")), pictures)
    if traced:
        pictures = draw_all("convergence", _figures.draw_convergence, traces, traced)
        yield Gallery(_CONVERGENCE.format(mean), pictures)


def _with_several_rows(table: pd.DataFrame) -> set[str]:
    return set(table.loc[table.duplicated(["algorithm", "split"]), "algorithm"])


def _x_columns(runs: pd.DataFrame) -> dict[str, str]:
    """Return the objectives to draw the error against, by the suffixes of their files."""
    judged_on = runs["judged_on"].iloc[0]
    first, *others = [name for name in _AXES if name in judged_on.split(", ")] or ["size"]
    others += further_columns(judged_on).values()
    return {"": first} | {"-" + re.sub(r"\W", "", name): name for name in others}


def _view(x: str, runs: pd.DataFrame, fronts: pd.DataFrame, lines: set[str]) -> View:
    error = runs["error"].iloc[0]
    label = error_label(error)
    unit = 100 if error in SHARES else 1
    runs, fronts = (
        table.assign(x=table[x], **{name: unit * table[name] for name in _ERRORS})
        for table in (runs, fronts)
    )
    followed = dict(list(fronts[fronts["algorithm"].isin(lines)].groupby("algorithm")))
    return View(
        title=runs["problem"].iloc[0],
        x_label=_AXES.get(x, x),
        error_label=capital(label) + (" (%)" if unit > 1 else ""),
        logarithmic=x != "diversity" and fronts["x"].max() > 12 * fronts["x"].min() > 0,
        choices=runs.groupby("algorithm")[["x", *_ERRORS]].mean(),
        fronts={name: np.column_stack(mean_front(front)) for name, front in followed.items()},
        surfaces={name: attainment_surfaces(front) for name, front in followed.items()},
    )


def _styled(names: list[str], shown: Container[str], weighted: set[str]) -> Iterator[Styles]:
    """Divide the `shown` evenly into figures. An algorithm has the same look in all of them."""
    places = [place for place, name in enumerate(names) if name in shown]
    for group in np.array_split(places, math.ceil(len(places) / _MOST_LINES)):
        styles = {}
        for layer, place in enumerate(group):
            sizes = line_style(layer, len(group))
            style = line_style(place, len(names)) | {
                "linewidth": 0.6 * sizes["linewidth"],  # for a narrow column
                "markersize": 2.5 + 0.45 * sizes["markersize"],
                "markeredgewidth": 0.8,
            }
            if names[place] in weighted:
                style["markerfacecolor"] = style["color"]
            styles[names[place]] = style
        yield styles
