"""Matches the headings of probability columns to classes, in files and DataFrames alike."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import product
from numbers import Number
from typing import Generic, NamedTuple, TypeVar

Class = TypeVar("Class", bound=Hashable)
LONGEST_HEADING = 200  # Only this many characters at the end of a heading are searched.


class ClassColumns(NamedTuple, Generic[Class]):
    """The position of each class's column, where every heading is `before`, a class, `after`."""

    before: str
    after: str
    positions: dict[Class, int]


def find_class_columns(
    headings: Sequence[str], classes: Sequence[Class], numbered: Sequence[Class] = ()
) -> Iterator[ClassColumns[Class]]:
    """Yield each set of headings that names all the classes alike, such as knn_cat and knn_dog.

    After those come the sets that count from 0, such as p0 and p1. `numbered` lists the classes
    that these numbers stand for. Without it, such sets are left out.
    """
    by_number = {str(number): label for number, label in enumerate(numbered)}
    for spellings in (_spellings(classes), by_number):
        found = _group_by_affixes(headings, spellings)
        for before, after in sorted(found, key=lambda affixes: len(affixes[1])):
            positions = found[before, after]
            if len(positions) == len(classes) > 1:
                yield ClassColumns(before, after, {label: positions[label] for label in classes})


def _group_by_affixes(
    headings: Sequence[str], spellings: dict[str, Class]
) -> dict[tuple[str, str], dict[Class, int]]:
    """Find the classes in the headings, and group the columns by the text before and after."""
    found: dict[tuple[str, str], dict[Class, int]] = defaultdict(dict)
    lengths = sorted(set(map(len, spellings)))
    for (position, heading), length in product(enumerate(headings), lengths):
        first_start = max(len(heading) - LONGEST_HEADING, 0)
        for start in range(first_start, len(heading) - length + 1):
            end = start + length
            word = heading[start:end]
            label = spellings.get(word, spellings.get(_as_identifier(word)))
            if label is not None:
                found[heading[:start], heading[end:]].setdefault(label, position)
    return found


def is_for_first_class(heading: str, classes: Sequence[Hashable]) -> bool:
    """Tell whether the heading of a member's only column ends in the first of two classes.

    Classes that are numbers never match, since a number there may be a fold or a seed.
    """
    names = [str(label) for label in classes if not _is_number(label)]
    matches = sorted((name for name in names if _ends_in_word(heading, name)), key=len)
    # The longest match wins, so that p_not_spam is not read as spam.
    return len(classes) == 2 and matches[-1:] == [str(classes[0])]


def _ends_in_word(heading: str, word: str) -> bool:
    """Tell whether a heading ends in a whole word, as p_spam and P(spam) end in spam."""
    return bool(
        re.search(rf"(^|[\W_]){re.escape(loose_spelling(word))}\)?$", loose_spelling(heading))
    )


def loose_spelling(label: Hashable) -> str:
    """Return a label as text that ignores case, Unicode variants and a final full stop."""
    text = unicodedata.normalize("NFKC", str(label)).casefold()
    return text.removesuffix(".") or text


def _spellings(classes: Sequence[Class]) -> dict[str, Class]:
    """Return the class that each spelling stands for. An exact spelling wins over a loose one."""
    spellings = {_as_identifier(str(label)): label for label in classes}
    spellings |= {str(label): label for label in classes}
    if all(map(_is_number, classes)):
        for label in classes:
            whole = str(label).removesuffix(".0")
            spellings |= dict.fromkeys([whole, f"{whole}_0", whole.zfill(2), whole.zfill(3)], label)
    return spellings


def _as_identifier(text: str) -> str:
    """Spell a class as programs do in a column's name: in lower case, with underscores."""
    return text.casefold().replace(" ", "_").replace(".", "_")


def _is_number(label: Hashable) -> bool:
    return isinstance(label, Number) and not isinstance(label, bool)
