"""Compare two objectives, two searches and two baselines on the same pools."""

from pepd_pymoo.algorithms import nsga2
from pepd_pymoo.study import Competitor, ProblemDefinition, compare

problem = ProblemDefinition(
    name="breast cancer",
    data={"sklearn": "breast_cancer"},
    pool={"recipe": "random_forest", "size": 25},
)
competitors = [
    Competitor(name="PEP", algorithm="PEP"),
    Competitor(name="PEPD", algorithm="PEPD"),
    Competitor(name="Small NSGA-II", algorithm=nsga2(pop_size=30)),  # any pymoo algorithm
    Competitor(name="Reduce-error", algorithm="reduce_error"),
    Competitor(name="Full ensemble", algorithm="full"),
]

# For so small a study, starting more processes would take longer than the work.
results = compare(problem, competitors, seeds=3, evaluations=3000, out="results/example", n_jobs=1)
means = results.runs.groupby("algorithm", sort=False)[["test_error", "size"]].mean()
print(means.round(4))
print(f"Open {results.folder / 'report.html'}")
