"""Why a model gives no pool, and what to pass instead."""

from sklearn import ensemble
from sklearn.base import ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV

AS_MEMBER = "To use it as one member, pass a list of models."
BOOSTERS = (
    ensemble.GradientBoostingClassifier,
    ensemble.GradientBoostingRegressor,
    ensemble.HistGradientBoostingClassifier,
    ensemble.HistGradientBoostingRegressor,
)


def why_not(model: object) -> str:
    """Say why a model cannot be pruned, in a sentence that the caller begins with its name."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    foreign = libraries & {"xgboost", "lightgbm", "catboost"}
    if foreign and _grows_a_forest(model):
        return (
            f"is a forest, but its trees live inside one {foreign.pop()} model and are no "
            f"estimators that could be kept. Prune one of scikit-learn's forests. {AS_MEMBER}"
        )
    if foreign or isinstance(model, BOOSTERS):
        return (
            "adds up stages that correct each other; they are not voters. For a smaller booster, "
            f"train fewer rounds at a higher learning rate. {AS_MEMBER}"
        )
    if isinstance(model, ensemble.AdaBoostRegressor):
        return f"takes a weighted median, not a mean. Train fewer rounds. {AS_MEMBER}"
    if isinstance(model, ensemble.StackingClassifier | ensemble.StackingRegressor):
        return f"feeds a final model that needs every member; they are not voters. {AS_MEMBER}"
    if isinstance(model, CalibratedClassifierCV):
        return (
            "recalibrates the probabilities of the model inside it, so its answer is no vote of "
            f"members. Pass that model, or use prune, which calibrates again. {AS_MEMBER}"
        )
    if isinstance(model, TransformedTargetRegressor):
        return (
            "transforms the mean of its members, so its answer is no mean. Use prune, which takes "
            f"it whole, or pass its regressor_ with y transformed as for training. {AS_MEMBER}"
        )
    if isinstance(model, FixedThresholdClassifier | TunedThresholdClassifierCV):
        return (
            "decides by a threshold of its own, where a pool takes the likeliest class. Use prune, "
            f"which keeps the threshold. {AS_MEMBER}"
        )
    if hasattr(model, "pruned_estimator_"):
        return "wraps two ensembles. Use its own methods, or pass its pruned_estimator_."
    if hasattr(model, "predict") and not isinstance(model, type):
        inner = getattr(model, "estimator", None)
        if inner is None:
            kind = "classifier" if isinstance(model, ClassifierMixin) else "model"
            return f"is a single {kind}, or an ensemble of an unsupported kind. {AS_MEMBER}"
        return (
            f"wraps {type(inner).__name__} and decides by a rule of its own. If an ensemble is "
            f"inside, pass that. {AS_MEMBER}"
        )
    return (
        "must be a fitted random forest, extra trees, Bagging, AdaBoost or Voting model, a "
        "Pipeline ending in one, or a list of fitted models."
    )


def _grows_a_forest(model: object) -> bool:
    """Tell the forests of XGBoost and LightGBM from their boosters."""
    settings = model.get_params() if hasattr(model, "get_params") else getattr(model, "params", {})
    modes = {settings.get(name) for name in ("boosting_type", "boosting", "boost")}
    one_round = settings.get("n_estimators") == 1 and settings.get("num_parallel_tree")
    named = any(kind.__name__.startswith("XGBRF") for kind in type(model).__mro__)
    return bool(named or one_round or modes & {"rf", "random_forest"})
