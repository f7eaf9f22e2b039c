"""The report of `pepd blend`: the front, and how the choice fares in cross-validation."""

import numpy as np

from pepd_pymoo.blending import Blend
from pepd_pymoo.cli._common import printable
from pepd_pymoo.cli._folds import describe_folds, folds_to_score
from pepd_pymoo.cli._report import Report
from pepd_pymoo.objectives._settings import error_of
from pepd_pymoo.objectives.fitting._weighted import WeightedError
from pepd_pymoo.pool import Pool


def blend_report(mix: Blend, pool: Pool, held_out: Pool | None, as_json: bool) -> str:
    """Return the front beside the equal blend of all sound members, as text or as JSON."""
    error = error_of(mix.metric, None)
    is_sound = ~np.isin(pool.names, mix.left_out)
    equal = is_sound / is_sound.sum()
    everyone = {"size": int(is_sound.sum()), "error": WeightedError(pool, error)(equal)}
    if held_out is not None:
        everyone["held_out_error"] = WeightedError(held_out, error)(equal)
    report = Report(mix.as_front(held_out), everyone, pool, held_out, mix)
    estimate = _cross_validation(mix, pool)
    if as_json:
        settings = {"error": error.name}
        return report.json(left_out=mix.left_out, cross_validation=estimate, settings=settings)
    minimised = error.label, "size" if mix.cost is None else "cost"
    notes = [printable(f"Left out by the check: {', '.join(mix.left_out)}")] if mix.left_out else []
    table = report.text(minimised, ["cost", "error", "held_out_error"], *notes)
    return "\n".join([table, "", *_describe_estimate(estimate)])


def _cross_validation(mix: Blend, pool: Pool) -> dict[str, float] | None:
    """Return the mean errors over folds, or None if the rows are too few."""
    try:
        folds, n_folds = folds_to_score(pool, error_of(mix.metric, None), seed=0)
        scores = mix.cross_validate(folds)
    except ValueError:
        return None
    return {
        "folds": n_folds,
        "scored_folds": len(folds),
        "error": scores["error"].mean(),
        "best_member_error": scores["best_member_error"].mean(),
        "folds_won": int((scores["error"] < scores["best_member_error"]).sum()),
    }


def _describe_estimate(estimate: dict[str, float] | None) -> list[str]:
    if estimate is None:
        return ["The choice could not be cross-validated. There may be too few rows of a class."]
    which = describe_folds(int(estimate["scored_folds"]), int(estimate["folds"]))
    return [
        f"Cross-validated error, with the whole choice repeated in {which}:",
        f"  blend               {estimate['error']:#.5g}  (better in {estimate['folds_won']})",
        f"  best single member  {estimate['best_member_error']:#.5g}",
    ]
