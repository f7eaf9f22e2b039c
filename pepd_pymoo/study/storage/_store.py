"""Writing to a study's folder: atomically, one study at a time, and never over foreign files."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from pepd_pymoo.study._format import INDEX, DamagedError, Record, encode, read_record, run_path
from pepd_pymoo.study.problem import TrainedPools
from pepd_pymoo.study.storage._pools import unpack

_LOCK = "pepd.lock"
_SCRATCH = "pepd.partial"
_LEDGER = "outputs.json"  # the digests of the outputs, which tell them from the user's files

T = TypeVar("T")


class Store:
    """A locked folder. Only the study's process writes to it. A damaged file counts as missing."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._inside = (folder / INDEX).parent
        ledger = _read_if_intact(read_record, self._inside / _LEDGER)
        self._outputs: dict[str, list[str]] = ledger["files"] if ledger else {}
        # If the ledger is damaged, any old output may be the user's, so it is moved aside.
        is_lost = not ledger and (self._inside / _LEDGER).exists()
        self._aside = self._unused("outputs-{}") if is_lost else None

    def write_index(self, index: Record) -> None:
        """Begin a study. One made by other code is kept, since no command can restore it."""
        path = self.folder / INDEX
        earlier = _read_if_intact(read_record, path)
        if earlier and earlier.get("code") != index["code"]:
            self._write(self._unused("earlier-{}.json"), path.read_bytes())
        self._write(path, encode(index))

    def is_finished(self, key: str) -> bool:
        record = _read_if_intact(read_record, run_path(self.folder, key))
        return record is not None and record["summary"]["status"] == "ok"

    def write_run(self, key: str, record: Record) -> None:
        self._write(run_path(self.folder, key), encode(record))

    def has_pools(self, key: str) -> bool:
        return _read_if_intact(unpack, self._pools_path(key)) is not None

    def read_pools(self, key: str) -> TrainedPools:
        return unpack(self._pools_path(key))

    def write_pools(self, key: str, packed: bytes) -> None:
        if not (self._inside / _LEDGER).exists():  # It marks the folder as a study's.
            self._write_ledger()
        self._write(self._pools_path(key), packed)

    def check_outputs(self, names: Iterable[str]) -> None:
        """Refuse at the start if these outputs, or the earlier ones, could not be replaced."""
        self._refuse([name for name in {*names, *self._outputs} if not self._may_write(name)])

    def publish(self, outputs: Iterable[tuple[str, Iterable[bytes]]]) -> None:
        """Write the outputs, and remove those of an earlier study that would now mislead."""
        stale = set(self._outputs)
        foreign = []
        try:
            for name, chunks in outputs:
                if self._may_write(name):
                    self._write_output(name, chunks)
                else:
                    foreign.append(name)
                stale.discard(name)
        finally:
            for name in stale:
                if self._may_write(name):
                    (self.folder / name).unlink(missing_ok=True)
                del self._outputs[name]
            self._write_ledger()
        self._refuse(foreign)

    def _write_output(self, name: str, chunks: Iterable[bytes]) -> None:
        scratch = self._inside / f"output.{_SCRATCH}"
        path = self.folder / name
        _write_synced(scratch, chunks, path)
        digest = _digest(scratch)
        if self._aside and path.exists() and _digest(path) != digest:
            _move(path, self._aside / name)
            print(f"{_LEDGER} was damaged, so the old {name} is in {self._aside}.", file=sys.stderr)
        # The ledger lists the old and the new content, in case we are killed during the move.
        self._outputs.setdefault(name, []).append(digest)
        self._write_ledger()
        _move(scratch, path)
        self._outputs[name] = [digest]

    def _may_write(self, name: str) -> bool:
        """Tell whether the place is inside the folder, and free or holding an unedited output."""
        path = self.folder / name
        if path.is_symlink() or not path.resolve().is_relative_to(self.folder.resolve()):
            return False
        if not path.exists():
            return path.parent.is_dir() or not path.parent.exists()
        return path.is_file() and bool(self._aside or _digest(path) in self._outputs.get(name, ()))

    def _refuse(self, foreign: list[str]) -> None:
        if foreign:
            raise ValueError(
                f"{self.folder} holds files that a study did not write, or that were edited since: "
                f"{', '.join(sorted(foreign))}. Move them, or choose another folder."
            )

    def _pools_path(self, key: str) -> Path:
        return self._inside / "pools" / f"{key}.npz"

    def _unused(self, pattern: str) -> Path:
        places = (self._inside / pattern.format(number) for number in count(1))
        return next(each for each in places if not each.exists())

    def _write_ledger(self) -> None:
        self._write(self._inside / _LEDGER, encode({"files": self._outputs}))

    def _write(self, path: Path, content: bytes) -> None:
        scratch = self._inside / _SCRATCH
        _write_synced(scratch, [content], path)
        _move(scratch, path)


@contextmanager
def open_store(folder: Path, outputs: Iterable[str]) -> Iterator[Store]:
    """Lock a folder for a study that will write `outputs`, or say why it cannot be used."""
    inside = (folder / INDEX).parent
    try:
        if inside.exists() and not _is_a_store(inside):
            raise ValueError(f"{inside} is not a study's. Move it, or choose another folder.")
        if not inside.exists():  # A refusal leaves no trace.
            Store(folder).check_outputs(outputs)
        inside.mkdir(parents=True, exist_ok=True)
        lock = FileLock(inside / _LOCK).acquire(blocking=False)
    except Timeout:
        raise ValueError(
            f"Another study is running in {folder}. Wait for it, or choose another folder."
        ) from None
    except OSError as error:
        raise ValueError(f"{folder} cannot hold a study ({error.strerror}).") from None
    with lock:
        store = Store(folder)
        store.check_outputs(outputs)
        yield store


def _is_a_store(inside: Path) -> bool:
    """Tell whether the folder holds any intact record of a study, or nothing that could be lost."""
    index = inside.parent / INDEX
    records = chain([index, inside / _LEDGER], inside.glob("runs/*.json"))
    if any(_read_if_intact(read_record, path) for path in records):
        return True
    others = (path for path in inside.iterdir() if path.name not in (_LOCK, _SCRATCH))
    return all(path == index and not path.stat().st_size for path in others)


def _read_if_intact(read: Callable[[Path], T], path: Path) -> T | None:
    try:
        return read(path) if path.is_file() else None
    except DamagedError:
        return None


def _write_synced(scratch: Path, chunks: Iterable[bytes], target: Path) -> None:
    try:
        with scratch.open("wb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())  # Otherwise a power cut can leave the name on an empty file.
    except OSError as error:  # A full disk's error names no file.
        scratch.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, error.filename or str(target)) from error


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)
    if os.name == "posix":  # The ledger must reach the disk before the output that it vouches for.
        folder = os.open(target.parent, os.O_RDONLY)
        with suppress(OSError):  # Some network drives cannot sync a folder.
            os.fsync(folder)
        os.close(folder)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
