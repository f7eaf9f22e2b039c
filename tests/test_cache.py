"""The cache of compiled code: what it watches, races for it, and disks that refuse it."""

import ast
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest

import pepd_pymoo
from pepd_pymoo._compile._jit import compiled_files

MODULE = """
from pepd_pymoo._compile._jit import callback, kernel

@kernel
def halved(values):
    return values[0] / 2

@callback
def doubled(number):
    return 2 * number
"""
RUN = """
import numpy as np, kernels
print(kernels.halved(np.array([3], "{dtype}")), kernels.doubled(21))
"""
# Every process reads the index before any writes it, which is the timing that mixes files up.
IN_STEP = """
import os, time
from pathlib import Path
replace = os.replace

def together(*paths):
    Path(f"waiting-{os.getpid()}").touch()
    deadline = time.time() + 120
    while len(list(Path().glob("waiting-*"))) < 3 and time.time() < deadline:
        time.sleep(0.01)
    replace(*paths)

os.replace = together
"""
FULL_DISK = """
import resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "kernels.py").write_text(MODULE)

    def run(prelude="", dtype="int8", **variables):
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_DEBUG_CACHE": "1"}
        command = [sys.executable, "-B", "-c", prelude + RUN.format(dtype=dtype)]
        done = subprocess.run(command, cwd=tmp_path, env=env | variables, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        assert done.stdout.splitlines()[-1] == b"1.5 42"
        return done.stdout.decode()

    return run


def test_cold_processes_that_save_together_leave_a_sound_cache(run):
    dtypes = ["int8", "float64", "float32"]
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(run, [IN_STEP] * 3, dtypes))
        for log in threads.map(run, [""] * 3, dtypes):
            assert (log.count("data loaded"), log.count("data saved")) == (2, 0)


def test_with_nowhere_to_write_it_runs_without_a_cache(run, tmp_path):
    # Permissions would not stop an administrator, but no one can make a folder inside a file.
    (tmp_path / "__pycache__").touch()
    nowhere = str(tmp_path / "kernels.py" / "cache")
    log = run(NUMBA_CACHE_DIR=nowhere, HOME=nowhere, XDG_CACHE_HOME=nowhere)
    assert "saved" not in log


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_disk_that_fills_harms_neither_this_run_nor_the_next(run):
    assert "data saved" not in run(FULL_DISK)
    assert run().count("data saved") == 2


@pytest.mark.parametrize("share", [0, 0.5])
@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"])
def test_files_that_were_cut_short_are_replaced(run, tmp_path, files, share):
    run()
    for path in (tmp_path / "cache").rglob(files):
        os.truncate(path, int(share * path.stat().st_size))
    assert run().count("data saved") == 2
    log = run()
    assert (log.count("data loaded"), log.count("data saved")) == (2, 0)


def test_without_the_compiler_the_error_says_how_to_debug_a_function():
    command = [sys.executable, "-c", "from pepd_pymoo import SubsetProblem"]
    env = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    message = subprocess.run(command, env=env, capture_output=True, text=True).stderr
    assert "unset NUMBA_DISABLE_JIT" in message.splitlines()[-1]
    assert "f.py_func" in message.splitlines()[-1]


def home(module, name):
    """Return the file that defines a name, following the package's own imports."""
    path = Path(find_spec(module).origin)
    return home(imports(path)[name], name) if name in imports(path) else path


@cache
def imports(path):
    nodes = [node for node in ast.parse(path.read_text()).body if isinstance(node, ast.ImportFrom)]
    ours = [node for node in nodes if node.module.startswith("pepd_pymoo")]
    return {alias.name: node.module for node in ours for alias in node.names}


def test_the_cache_watches_compiled_code_and_every_file_that_it_takes_a_name_from():
    package, needed = Path(pepd_pymoo.__file__).parent, set()
    for path in package.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            decorators = set(map(ast.unparse, getattr(node, "decorator_list", [])))
            if decorators & {"kernel", "callback", "inlined", "intrinsic"}:
                names = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
                taken = names & imports(path).keys()
                needed |= {path, *(home(imports(path)[name], name) for name in taken)}
    assert package / "_compile" / "_structs.py" in needed
    assert needed <= set(compiled_files())
