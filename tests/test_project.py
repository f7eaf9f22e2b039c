"""Promises about the package as a whole."""

import ast
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "pepd_pymoo"
LAYERS = (
    "_types _blocks _checks _import_path _compile _strata _inputs models pool tables "
    "objectives problems algorithms baselines blending plotting estimator study cli"
)


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_imports_point_downwards_and_take_only_public_names_of_libraries():
    order = LAYERS.split().index
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("pepd_pymoo."):
                assert order(node.module.split(".")[1]) <= order(layer), path
            elif isinstance(node, ast.ImportFrom):
                names = [*node.module.split("."), *(alias.name for alias in node.names)]
                assert not any(name.startswith("_") for name in names), path


def test_importing_loads_no_plots_and_changes_no_global_state():
    script = """
import sys, warnings
import numba, numpy as np, pandas, scipy.stats, pymoo.algorithms.moo.spea2, sklearn.ensemble
state = lambda: (list(warnings.filters), np.random.get_state()[1].tolist(), np.geterr())
before = state()
from pepd_pymoo import *
heavy = {"matplotlib.pyplot", "pepd_pymoo.study", "pepd_pymoo.cli", "click", "dask", "weka"}
print(state() == before, bool(heavy & set(sys.modules)))
"""
    assert python("-c", script).split() == ["True", "False"]


def test_the_wheel_adds_one_name_and_every_module(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "build"))
    python("-c", "from setuptools import build_meta; build_meta.build_wheel('..')", cwd=source)
    names = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    files = [path for path in PACKAGE.rglob("*") if path.is_file()]
    expected = {
        path.relative_to(ROOT).as_posix() for path in files if "__pycache__" not in path.parts
    }
    assert {name for name in names if ".dist-info/" not in name} == expected


def test_kernels_stay_within_bounds(tmp_path):
    # A cache of its own, or the unchecked machine code would be loaded.
    env = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    # xdist starts this long test among the last, when the other cores are idle.
    options = "-q -p no:cacheprovider -n auto --dist loadfile -m kernels"
    python("-m", "pytest", *options.split(), cwd=ROOT, env=env)
