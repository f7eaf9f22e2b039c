"""What a report's figures show beyond chance, in sentences."""

import pandas as pd

from pepd_pymoo.estimator.report._printing import number_style, title

MAX_CLASSES_NAMED = 3


def against_full(
    scores: pd.DataFrame, means: pd.DataFrame | None, recall: pd.DataFrame | None
) -> list[str]:
    """Say how the pruned model differs from the full one, the worst first."""
    sentences = []
    worse = _titles(scores["high"] < 0)
    if recall is not None:
        if recall["lost"].any():
            return [f"Do not deploy: the pruned model has lost {_falls(recall, 'lost')}."]
        if recall["halved"].any():
            sentences.append(f"Too few rows to rule out losing {_falls(recall, 'halved')}.")
        if recall["worse"].any():
            worse.append(_falls(recall, "worse"))
    if worse:
        sentences.append(f"Worse beyond chance: {', '.join(worse)}.")
    if better := _titles(scores["low"] > 0):
        sentences.append(f"Better beyond chance: {', '.join(better)}.")
    if means is not None and means["shifted"].any():
        sentences.append(_shift(means[means["shifted"]], is_regression=recall is None))
    return sentences or [
        "No difference beyond chance from the full model; the intervals show how large one may be."
    ]


def against_untouched(scores: pd.DataFrame, size: float, boosted: bool) -> list[str]:
    """Say whether pruning beat simply training fewer members."""
    noun = "round" if boosted else "member"
    plural = "s" if size > 1 else ""
    fewer = f"training {size:,.0f} {noun}{plural}"
    sentences = []
    if worse := _titles(scores["gain_high"] < 0):
        sentences.append(f"Simply {fewer} beat pruning in {_listed(worse)}.")
    if better := _titles(scores["gain_low"] > 0):
        sentences.append(f"Pruning beat simply {fewer} in {_listed(better)}.")
    return sentences or [f"These rows do not show that pruning beat simply {fewer}."]


def _titles(marked: pd.Series) -> list[str]:
    return [title(name) for name in marked.index[marked]]


def _falls(recall: pd.DataFrame, flag: str) -> str:
    """Name the classes that have a flag, with their recall before and after."""
    marked = recall[recall[flag]].sort_values("high").itertuples()
    return _classes([f"{c.Index!r} (recall {c.full:.0%} to {c.pruned:.0%})" for c in marked])


def _shift(means: pd.DataFrame, is_regression: bool) -> str:
    if is_regression:
        old, new = means[["full", "pruned"]].iloc[0]
        style = number_style(max(abs(old), abs(new)))
        return f"The mean prediction has shifted from {old:{style}} to {new:{style}}."
    # The rarest classes come first, as a shift matters most there.
    rows = means.sort_values("observed").itertuples()
    shifts = [f"{c.Index!r} ({c.full:.2%} to {c.pruned:.2%})" for c in rows]
    return f"The mean probability has shifted for {_classes(shifts)}."


def _classes(texts: list[str]) -> str:
    more = len(texts) - MAX_CLASSES_NAMED
    if more > 0:
        texts = [*texts[:MAX_CLASSES_NAMED], f"{more:,} more"]
    return f"{'class' if len(texts) == 1 else 'classes'} {_listed(texts)}"


def _listed(texts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(texts[:-1]), texts[-1]]))
