"""The figures of one problem: which algorithms share one, and what it is called."""

import math
import re
from collections.abc import Callable, Container, Iterator
from typing import Any

import numpy as np
import pandas as pd

from pepd_pymoo.plotting._common import line_style
from pepd_pymoo.study._format import SHARES, further_columns
from pepd_pymoo.study._results import StudyResults
from pepd_pymoo.study.report import _figures
from pepd_pymoo.study.report._canvas import Gallery, picture
from pepd_pymoo.study.report._curves import attainment_surfaces, mean_front
from pepd_pymoo.study.report._figures import Styles, View
from pepd_pymoo.study.report._measures import counted, error_label
from pepd_pymoo.study.report._sample import Sample

_CROWD = 7  # as many lines as there are colours
_AXES = {"size": "Members", "cost": "Cost", "diversity": "Diversity penalty", "margin": "Margin"}
_ERRORS = ["validation_error", "test_error"]


def galleries(
    stem: str, results: StudyResults, sample: Sample, runs: pd.DataFrame
) -> Iterator[Gallery]:
    """Yield the fronts first, then the attainment surfaces, then the convergence."""
    problem, n_splits = runs["problem"].iloc[0], runs["split"].nunique()
    keys = runs[["algorithm", "seed", "fold", "split"]]
    fronts, traces = results.fronts(problem).merge(keys), results.traces(problem).merge(keys)
    courses = set(traces.loc[traces.duplicated(["algorithm", "split"]), "algorithm"])
    # Those that only ever offer one subset are points: they have no front to follow.
    lines = courses | set(fronts.loc[fronts.duplicated(["algorithm", "split"]), "algorithm"])
    names = sorted(sample.algorithms, key=lambda name: name not in sample.searches)
    weighted = set(runs.loc[runs["weighted"], "algorithm"])

    if not lines and runs["algorithm"].nunique() == 1:
        return  # One dot compares nothing.

    def gallery(
        name: str, caption: str, draw: Callable[..., Any], data: Any, shown: Any
    ) -> Gallery:
        pictures = [
            picture(f"{stem}-{name}" + (f"-{number}" if number > 1 else ""), draw, data, styles)
            for number, styles in enumerate(_styled(names, shown, weighted), start=1)
        ]
        return Gallery(caption, pictures)

    judged_on = runs["judged_on"].iloc[0]
    axes = [name for name in _AXES if name in judged_on.split(", ")] or ["size"]
    axes += further_columns(judged_on).values()
    suffixes = ["", *("-" + re.sub(r"\W", "", x) for x in axes[1:])]
    views = {end: _view(x, runs, fronts, lines) for end, x in zip(suffixes, axes, strict=True)}
    mean = f"as means over {n_splits} splits" if n_splits > 1 else "on one split"
    for suffix, view in views.items():
        caption = (
            f"Fronts, {mean}. A line follows the subset of least validation error within each "
            "limit; below, the same subsets face the test rows. A marker is an algorithm's own "
            "choice, filled if its vote is weighted. Grey lines belong to the other figures."
        )
        yield gallery(f"fronts{suffix}", caption, _figures.draw_fronts, view, {*runs["algorithm"]})
    for suffix, view in views.items() if lines and n_splits > 1 else ():
        caption = (
            f"Attainment surfaces over {counted(n_splits, 'split')}. At least half of the runs "
            "reach the line. The band runs from what the best run reaches to what every run does. "
            "Grey lines are the other algorithms' medians."
        )
        yield gallery(f"attainment{suffix}", caption, _figures.draw_attainment, view, lines)
    if courses:
        caption = (
            f"Convergence of the validation hypervolume, {mean}. A band is one standard deviation "
            "to either side, and a marker shows where the longest run ended. "
            "The axes leave out the first climb, to show the final differences."
        )
        yield gallery("convergence", caption, _figures.draw_convergence, traces, courses)


def _view(x: str, runs: pd.DataFrame, fronts: pd.DataFrame, lines: set[str]) -> View:
    error = runs["error"].iloc[0]
    label, unit = error_label(error), 100 if error in SHARES else 1
    runs, fronts = (
        table.assign(x=table[x], **{name: unit * table[name] for name in _ERRORS})
        for table in (runs, fronts)
    )
    followed = dict(list(fronts[fronts["algorithm"].isin(lines)].groupby("algorithm")))
    return View(
        title=runs["problem"].iloc[0],
        x_label=_AXES.get(x, x),
        error_label=label[0].upper() + label[1:] + (" (%)" if unit > 1 else ""),
        logarithmic=x != "diversity" and fronts["x"].max() > 12 * fronts["x"].min() > 0,
        choices=runs.groupby("algorithm")[["x", *_ERRORS]].mean(),
        fronts={name: np.column_stack(mean_front(front)) for name, front in followed.items()},
        surfaces={name: attainment_surfaces(front) for name, front in followed.items()},
    )


def _styled(names: list[str], shown: Container[str], weighted: set[str]) -> Iterator[Styles]:
    """Divide a crowd evenly into figures. An algorithm has the same look in all of them."""
    places = [place for place, name in enumerate(names) if name in shown]
    for group in np.array_split(places, math.ceil(len(places) / _CROWD)):
        styles = {}
        for layer, place in enumerate(group):
            sizes = line_style(layer, len(group))
            styles[names[place]] = style = line_style(place, len(names)) | {
                "linewidth": 0.6 * sizes["linewidth"],  # for a narrow column
                "markersize": 2.5 + 0.45 * sizes["markersize"],
                "markeredgewidth": 0.8,
            }
            if names[place] in weighted:
                style["markerfacecolor"] = style["color"]
        yield styles
