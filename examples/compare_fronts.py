"""Prune a forest with each algorithm, and draw their fronts and their convergence."""

import matplotlib.pyplot as plt
from pymoo.optimize import minimize
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

from pepd_pymoo import POSS, EnsemblePruningProblem, Pool, POSSPlus, front_table
from pepd_pymoo.algorithms import Trace, nsga2, spea2
from pepd_pymoo.plotting import plot_convergence, plot_fronts

X, y = load_digits(return_X_y=True)
X_train, X_rest, y_train, y_rest = train_test_split(X, y, train_size=0.4, random_state=0)
X_val, X_test, y_val, y_test = train_test_split(X_rest, y_rest, train_size=0.5, random_state=0)
forest = RandomForestClassifier(100, random_state=0).fit(X_train, y_train)

pool = Pool.from_estimator(forest, X_val, y_val)
problem = EnsemblePruningProblem(
    pool, error="brier", diversity="fidelity", extra_scores=["zero_one"]
)
held_out = Pool.from_estimator(forest, X_test, y_test)

results = {
    "POSSPlus": minimize(problem, POSSPlus(), seed=1, callback=Trace()),
    "POSS": minimize(problem, POSS(), seed=1, callback=Trace()),
    "NSGA-II": minimize(problem, nsga2(), ("n_eval", 20_000), seed=1, callback=Trace()),
    "SPEA2": minimize(problem, spea2(), ("n_eval", 20_000), seed=1, callback=Trace()),
}
for name, result in results.items():
    print(f"{name:8} {result.algorithm.evaluator.n_eval:9,} evaluations {result.exec_time:6.2f} s")
table = front_table(results["POSSPlus"], held_out)
print(table[["size", "g", "zero_one", "held_out_zero_one"]].round(3).to_string(index=False))

figure, axes = plt.subplots(1, 3, figsize=(12, 3.6), layout="constrained")
plot_fronts(results, ax=axes[0])
plot_fronts(results, held_out=held_out, y="zero_one", ax=axes[1])
plot_convergence(results, x="seconds", ax=axes[2])
figure.savefig("fronts.png", dpi=120)
print("Saved fronts.png")
