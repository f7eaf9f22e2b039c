"""The files that commands write: checked before the work, and written whole or not at all."""

import io
import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class OutputFile(click.Path):
    """A path that can be written, and that has one of the `suffixes`."""

    def __init__(self, *suffixes: str) -> None:
        super().__init__(dir_okay=False, readable=False, writable=True, path_type=Path)
        self.suffixes = suffixes

    def convert(
        self,
        value: str | os.PathLike[str],
        param: click.Parameter | None,
        ctx: click.Context | None,
    ) -> Path:
        path = Path(os.fsdecode(super().convert(value, param, ctx)))
        folder = path.resolve().parent
        if not path.name.lower().endswith(self.suffixes):
            self.fail(f"{str(path)!r} must end in one of {', '.join(self.suffixes)}.", param, ctx)
        if not os.access(folder, os.W_OK) or not folder.is_dir():
            fault = "is not writable" if folder.is_dir() else "does not exist"
            self.fail(f"The folder {str(folder)!r} {fault}.", param, ctx)
        return path


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
plot_option = click.option(
    "--plot",
    type=OutputFile(".png", ".pdf", ".svg"),
    help="Also draw the front, as .png, .pdf or .svg.",
)


def check_not_input(option: str, output: Path | None, inputs: Iterable[Path]) -> None:
    """Refuse to overwrite a file that the command reads."""
    if output and output.exists() and any(map(output.samefile, inputs)):
        problem = f"{str(output)!r} is an input file. Choose another name."
        raise click.BadParameter(problem, param_hint=repr(option))


def image(figure: "Figure", path: Path) -> bytes:
    """Return a figure in the format that the path's suffix names."""
    content = io.BytesIO()
    figure.savefig(content, format=path.name.rpartition(".")[2], dpi=200)
    return content.getvalue()


def write_whole(contents: Mapping[Path, bytes]) -> None:
    """Write drafts beside the files, and replace no file before every draft is on the disk."""
    drafts = {path: path.resolve().with_name(f".pepd-{os.urandom(8).hex()}") for path in contents}
    try:
        for path, draft in drafts.items():
            with draft.open("xb") as file:
                file.write(contents[path])
                file.flush()
                os.fsync(file.fileno())
            if path.exists():
                shutil.copymode(path, draft)
        for path, draft in drafts.items():
            draft.replace(path.resolve())
    except OSError as error:
        raise ValueError(f"{path}: cannot be written ({error.strerror}).") from None
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
