"""Fonts for names in any script."""

import atexit
import shutil
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

import matplotlib
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.text import Text

_LATIN = frozenset(map(chr, range(32, 256)))


def choose_fonts(texts: list[Text]) -> frozenset[str]:
    """Give texts fallback fonts as needed, and return the characters that no font has."""
    families = list(matplotlib.rcParams["font.family"])
    needed = frozenset("".join(text.get_text() for text in texts)) - {"\n"}
    preferred = [(family, findfont(FontProperties(family=[family]))) for family in families]
    installed = [(f.name, f.fname) for f in fontManager.ttflist if f.weight in (400, 500)]
    for family, file in preferred + sorted(installed):
        # Matplotlib's "Last Resort" has a box for every character.
        if needed and not family.startswith("Last Resort") and needed & _characters(file):
            if family not in families:
                families.append(family)
            needed -= _characters(file)
    for text in texts:
        text.set_fontfamily(families)
    return needed


def use_trimmed_fonts(texts: list[Text]) -> None:
    """Set Latin texts in copies of their fonts that hold only Latin characters.

    A PDF embeds a subset of each font. Cutting that from a whole font takes longer than drawing.
    """
    for text in texts:
        font = text.get_fontproperties()
        file = findfont(font)
        needed = set(text.get_text()) - {"\n"}
        if file.endswith(".ttf") and needed <= _LATIN and needed <= _characters(file):
            font.set_file(_trimmed(file))


@cache
def _trimmed(font_file: str) -> Path:
    from fontTools import subset  # slow to load

    folder = mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    options = subset.Options(glyph_names=True, legacy_kern=True, notdef_outline=True)
    options.drop_tables += ["FFTM", "GDEF", "GPOS", "GSUB", "MATH"]
    subsetter = subset.Subsetter(options)
    subsetter.populate(text="".join(_LATIN))
    path = Path(folder) / Path(font_file).name
    with subset.load_font(font_file, options) as font:
        subsetter.subset(font)
        font.save(path)
    return path


@cache
def _characters(font_file: str) -> frozenset[str]:
    return frozenset(map(chr, get_font(font_file).get_charmap()))
