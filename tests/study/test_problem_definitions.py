"""Reading problems, and loading their rows."""

import re
from pathlib import Path

import numpy as np
import pytest

from pepd_pymoo.study import DefinitionError, problem_for_file
from pepd_pymoo.study.problem import ProblemDefinition, load_dataset, read_problem, train_pools

PROBLEMS = Path(__file__).parents[2] / "problems"
IRIS = 'data = { sklearn = "iris" }\n'
BAGGING = IRIS + '[pool]\nrecipe = "bagging"\n'
VOTES = 'predictions = { file = "v.csv", target = "y" }\n'
DIABETES = 'data = { sklearn = "diabetes" }\n'
CSV = "mass,colour,class\n1.5,red,a\n2.5,,b\n,blue,a\n0.5,red,b\n"


def test_the_ready_problems_have_distinct_names_and_survive_a_dump():
    problems = [read_problem(path) for path in PROBLEMS.rglob("*.toml")]
    assert len({problem.name for problem in problems}) == len(problems) == 11 + 16 + 6 + 4
    for problem in problems:
        again = ProblemDefinition.model_validate(problem.model_dump(mode="json"))
        assert again.pool == problem.pool


@pytest.mark.parametrize("path", sorted(PROBLEMS.glob("recipes/*.toml")), ids=lambda p: p.stem)
def test_each_example_recipe_gives_an_accurate_pool_of_differing_members(path):
    problem = read_problem(path)
    dataset = load_dataset(problem)
    validation, test, _ = train_pools(problem, dataset, 0)
    assert validation.names == test.names
    assert test.n_members == problem.pool.n_members
    assert len(np.unique(test.votes, axis=0)) > 5
    assert (test.predict() == test.y).mean() > 0.9


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[data", "not valid TOML"),
        ("", "exactly one of the tables data and predictions"),
        ('data = "iris"', "data: it must be a table"),
        ("[data]", "data: give exactly one"),
        ('data = { sklearn = "irs" }', "data.sklearn: .* Did you mean 'iris'"),
        ('data = { file = "x.csv" }', "data: a file needs the key target"),
        ('data = { file = "x.csv", target = "y" }', "data: .*x.csv: cannot be read"),
        ('data = { sklearn = "iris", ignore = ["x"] }', "data: ignore names 'x'"),
        (IRIS + "[objectiv]", "Did you mean 'objective'"),
        (IRIS + "objective = { mu = 2 }", "objective.mu: .* got 2"),
        (IRIS + "objective = { mu = nan }", "objective.mu: "),
        (IRIS + "objective = { mu = true }", "objective.mu: "),
        (IRIS + "split = { test = 0.8 }", "split: .* less than 1"),
        (IRIS + "split = { test = 0.001 }", "split: 150 rows are too few"),
        (IRIS + 'pool = { recipe = "baging" }', "pool: .* Did you mean 'bagging'"),
        (IRIS + 'pool = { recipe = "boosting", learner = "knn" }', "pool.learner: boosting"),
        (IRIS + 'pool = { recipe = "varied" }', "pool: it needs the key vary"),
        (IRIS + 'pool = { recipe = "varied", vary = { max_depth = [2, -1] } }', "pool: .*-1"),
        (
            IRIS + 'pool = { recipe = "library", members = [{}, { vary = { k = [1] } }] }',
            "pool.members.1.vary: .* got 'k'",
        ),
        (IRIS + "split = { folds = 1 }", "split.folds: "),
        (IRIS + "split = { folds = 5, test = 0.3 }", "split: .*Remove the key test"),
        (IRIS + "split = { folds = 2, validation = 0.5 }", "split: .* less than 1"),
        (IRIS + "split = { folds = 151 }", "split: 150 rows are too few"),
        (IRIS + 'objective = { objectives = ["error", "sise"] }', "objectives.1: .*mean 'size'"),
        (IRIS + 'objective = { costs = "seconds" }', 'objective.costs: .*"bytes"'),
        (IRIS + VOTES, "exactly one of the tables"),
        ('predictions = { file = "v.csv" }', "predictions: a file needs the key target"),
        ('predictions = { test = "v.csv", target = "y" }', "predictions: give either"),
        (VOTES, "predictions: .*v.csv: cannot be read"),
        (VOTES + 'pool = { recipe = "bagging" }', "pool: stored predictions are not trained"),
        (VOTES + "split = { test = 0.2, validation = 0.2 }", "split: .*add up to 1"),
        (DIABETES + 'pool = { recipe = "boosting" }', "pool: boosted regressors"),
        (DIABETES + 'pool = { recipe = "bagging", learner = "logistic" }', "pool: .* no regressor"),
        (BAGGING + 'learner = "ridge"', "pool: .* no classifier"),
        (BAGGING + 'learner = "nowhere:Model"', "pool.learner: No module named"),
        (BAGGING + 'learner = "math:pi"', "pool.learner: it gives no scikit-learn estimator"),
        (BAGGING + 'learner = "sklearn.decomposition:PCA"', "pool.learner: PCA cannot predict"),
        (BAGGING + "sise = 5", "pool: .* Did you mean 'size'"),
        (BAGGING + "size = 5001", "pool.size: "),
        (BAGGING + "parameters = { maxdepth = 2 }", "pool.parameters: .* mean 'max_depth'"),
        (BAGGING + "parameters = { random_state = 2 }", "pool.parameters: "),
        (BAGGING + 'learner = "knn"\nparameters = { n_neighbors = 91 }', "pool: .*n_neighbors"),
        (BAGGING + 'learner = "c45"\nparameters = { minNumObj = 0 }', "parameters.minNumObj: "),
    ],
)
def test_a_fault_is_refused_with_its_file_and_key(tiny, tmp_path, text, message):
    path = tmp_path / "bad.toml"
    path.write_text(text)
    with pytest.raises(DefinitionError, match=f"^{re.escape(str(path))}.*{message}"):
        tiny(path)


def test_a_file_is_found_beside_its_definition_as_windows_saves_it(tmp_path):
    (tmp_path / "birds.csv").write_text(CSV)
    text = '[data]\r\nfile = "birds.csv"\r\ntarget = "class"\r\n'
    (tmp_path / "mine.toml").write_bytes(text.encode("utf-8-sig"))
    problem = read_problem(tmp_path / "mine.toml")
    assert (problem.name, problem.data.name) == ("mine", "birds")
    assert load_dataset(problem).y.tolist() == list("abab")


def test_the_digest_follows_the_content_and_not_the_form(tmp_path):
    def digest(text):
        (tmp_path / "data.csv").write_text(text)
        return load_dataset(problem_for_file(tmp_path / "data.csv", "class")).digest

    assert digest(CSV) == digest(CSV.replace(",", ";").replace(".", ","))
    edits = [("", ""), ("2.5", "2.6"), (",,", ",red,"), ("blue,a", "blue,b")]
    assert len({digest(CSV.replace(*edit)) for edit in edits}) == len(edits)


def test_a_grid_of_too_many_members_is_refused_before_it_is_trained(tiny):
    pool = {"recipe": "varied", "vary": {"max_depth": list(range(1, 5002))}}
    with pytest.raises(DefinitionError, match="pool: it has 5,001 members; the limit is 5,000"):
        tiny(tiny.problem(pool=pool))
