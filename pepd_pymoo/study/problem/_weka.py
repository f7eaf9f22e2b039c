"""C4.5 as Weka's J48, called through JPype.

The Python wrappers that bring Weka's jars convert all rows for each tree and predict them one by
one, and importing them configures the root logger. So only their jars are used.
"""

import atexit
import shutil
import tempfile
import threading
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pepd_pymoo._types import Floats, Index

JVM_OPTIONS = (
    # Otherwise Weka looks for native linear algebra, and complains.
    "-Dcom.github.fommil.netlib.ARPACK=com.github.fommil.netlib.F2jARPACK",
    "-Djava.awt.headless=true",
    "-Dweka.packageManager.loadPackages=false",
    "-Dweka.packageManager.offline=true",
    "-XX:+UseSerialGC",  # The study runs a process on every core.
    "-Xrs",  # Signals stay with Python.
    "-Xss64m",  # J48 recurses as deep as its tree.
)
_STARTING = threading.Lock()


@cache
def java(name: str) -> Any:
    """Return a Java class. The first call in a process starts the virtual machine."""
    with _STARTING:
        return _start().JClass(name)


@cache
def _start() -> ModuleType:
    weka = find_spec("weka")
    if not (weka and weka.origin and find_spec("jpype")):
        raise ValueError("C4.5 needs Weka and Java. Run: pip install 'pepd-pymoo[weka]'")
    import jpype

    jars = [str(jar) for jar in Path(weka.origin).parent.glob("lib/*.jar")]
    if jpype.isJVMStarted():
        for jar in jars:
            jpype.addClassPath(jar)
        return jpype
    home = tempfile.mkdtemp(prefix="weka-")  # Otherwise Weka sets up a folder in the user's home.
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    try:
        jpype.startJVM(*JVM_OPTIONS, f"-DWEKA_HOME={home}", classpath=jars, interrupt=False)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"C4.5 needs Java, which did not start. Install Java 17. {error}"
        ) from None
    # At exit Java waits for the thread that started it. Detached, it comes back as a daemon.
    jpype.JClass("java.lang.Thread").detach()
    return jpype


class WekaRows:
    """All rows as Weka's instances. A category that no training row has counts as missing."""

    def __init__(self, X: pd.DataFrame, truth: Index, train: Index) -> None:
        attributes = java("java.util.ArrayList")()
        columns: list[ArrayLike] = []
        for _, column in X.items():
            n_values = 0
            if column.dtype == "category":
                codes = column.cat.codes.to_numpy()
                seen = np.setdiff1d(codes[train], [-1])
                column = np.where(np.isin(codes, seen), seen.searchsorted(codes), np.nan)
                n_values = len(seen)
            attributes.add(_attribute(len(columns), n_values))
            columns.append(column)
        attributes.add(_attribute(len(columns), truth.max() + 1))
        self._header = java("weka.core.Instances")("rows", attributes, 0)
        self._header.setClassIndex(len(columns))

        values = np.column_stack([*columns, np.full(len(X), np.nan)])
        values[train, -1] = truth[train]
        instance = java("weka.core.DenseInstance")
        self._instances = [instance(1.0, row) for row in values]
        self._asked: dict[bytes, object] = {}

    def fit_j48(
        self,
        options: dict[str, object],
        rows: Index,
        features: Index | None,
        weights: Floats | None,
    ) -> Callable[[Index], Floats]:
        """Grow a tree, and return the function from row numbers to its class probabilities."""
        model = java("weka.classifiers.trees.J48")()
        for name, value in options.items():
            getattr(model, f"set{name[0].upper()}{name[1:]}")(value)
        if features is not None:
            model = _restricted(model, [*features.tolist(), self._header.classIndex()])
        training = self._select(rows)
        if weights is not None:
            for instance, weight in zip(training, weights.tolist(), strict=True):
                instance.setWeight(weight)
        model.buildClassifier(training)
        return lambda asked: np.array(model.distributionsForInstances(self._select_once(asked)))

    def _select(self, rows: Index) -> Any:
        selected = java("weka.core.Instances")(self._header, len(rows))
        add = selected.add
        for row in rows.tolist():
            add(self._instances[row])
        return selected

    def _select_once(self, rows: Index) -> object:
        """Keep the selection, since every member predicts the same validation and test rows."""
        key = rows.tobytes()
        if key not in self._asked:
            self._asked[key] = self._select(rows)
        return self._asked[key]


def _attribute(position: int, n_values: int) -> object:
    """Return a nominal attribute, or a numeric one if it has no values."""
    attribute = java("weka.core.Attribute")
    name = str(position)
    if not n_values:
        return attribute(name)
    return attribute(name, java("java.util.ArrayList")(list(map(str, range(n_values)))))


def _restricted(tree: object, columns: list[int]) -> Any:
    """Wrap a tree so that it sees only these columns."""
    keep = java("weka.filters.unsupervised.attribute.Remove")()
    keep.setAttributeIndicesArray(np.array(columns, np.int32))
    keep.setInvertSelection(True)
    model = java("weka.classifiers.meta.FilteredClassifier")()
    model.setFilter(keep)
    model.setClassifier(tree)
    return model
