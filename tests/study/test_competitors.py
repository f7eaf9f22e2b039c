"""Definitions of competitors."""

from pathlib import Path

import pytest

from pepd_pymoo.algorithms import nsga2
from pepd_pymoo.study import DefinitionError, default_competitors, read_competitor

READY = Path(__file__).parents[2] / "algorithms"
SMS = 'algorithm = "pymoo.algorithms.moo.sms:SMSEMOA"\nbinary_operators = true\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "exactly one of the keys algorithm and pruner"),
        ('algorithm = "POS"', "algorithm: .*Did you mean 'POSS'"),
        ("algorithm = 3", "algorithm: must be a name"),
        ("algorithm = POSS", "not valid TOML"),
        ('algorithm = "POSS"\nname = " "', "name"),
        ('algorithm = "POSS"\nbudgets = 1', "Did you mean 'budget'"),
        ('algorithm = "POSS"\nbudget.evaluations = 0', "budget.evaluations"),
        ('algorithm = "POSS"\nbudget.seconds = nan', "budget.seconds"),
        ('algorithm = "POSS"\nbudget = {evaluations = 5, seconds = 1}', "budget: .*not both"),
        ('algorithm = "POSS"\nobjective.mu = 2', "objective.mu"),
        ('algorithm = "POSS"\nobjective.diversity = "entrop"', "objective.diversity: .*entropy"),
        ('algorithm = "POSS"\nsettings.iteration = 5', "settings: .*'iterations'"),
        ('algorithm = "POSS"\nsettings.seed = 5', "settings: seed is set by the study"),
        ('algorithm = "nsga2"\nsettings.pop_size = 0', "settings: pop_size"),
        ('algorithm = "caruana"\nsettings.metric = "auc"', "settings .on cancer.: metric"),
        ('algorithm = "kappa"\nsettings.depth = 1', "settings: .*depth"),
        ('algorithm = "kappa"\nbudget.seconds = 1', "budget: kappa ends by itself"),
        ('algorithm = "kappa"\nobjective.mu = 0.5', "objective: kappa"),
        ('algorithm = "kappa"\nproblem = "math:sin"', "problem: kappa"),
        ('algorithm = "POSS"\npick = "size"', "pick: it must be a list of scores"),
        ('algorithm = "PEP"\nobjective.mu = 0.5', "objective: PEP minimises the error alone"),
        ('pruner = "math:pi"', "pruner: math defines no pruner"),
        ('algorithm = "POSS"\npick = ["margin"]', "pick .on cancer.: .*got 'margin'"),
        ('algorithm = "POSS"\nobjective.objectives = ["error"]', "objective .*two to four"),
        ('algorithm = "POSS"\nobjective.objectives = ["g", "cost"]', "objective .*needs costs"),
        ('algorithm = "POSS"\nobjective.error = "squared"', "objective .*for regressors"),
        ('algorithm = "nowhere:make"', "algorithm: No module named .*PYTHONPATH"),
        ('algorithm = "own.py"', "algorithm: .*file.py:name"),
        ('algorithm = "nowhere.py:make"', "algorithm: FileNotFoundError"),
        ('algorithm = "math:pi"', "algorithm: math defines no algorithm"),
        ('algorithm = "builtins:dict"', "algorithm: expected a pymoo algorithm"),
        (SMS + "settings.popsize = 5", "settings: .*'pop_size'"),
        (SMS.replace("true", "false"), "binary_operators"),
    ],
)
def test_a_bad_definition_is_refused_before_any_run(tiny, tmp_path, work, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(DefinitionError, match=rf"bad\.toml.*{message}"):
        tiny(algorithms=[*tiny.rivals, tmp_path / "bad.toml"])
    assert work() in [(0, 0), (1, 0)]  # at most the first pool
    assert not (tiny.out / "store" / "study.json").exists()


def test_a_bad_last_problem_is_refused_before_any_run(tiny, work):
    bad = tiny.problem(name="bad", pool={"recipe": "bagging", "parameters": {"max_depth": -1}})
    with pytest.raises(DefinitionError, match="bad, pool"):
        tiny([tiny.problem(), bad])
    assert work() == (2, 0)
    tiny()
    assert work() == (1, 8)  # The sound first pool was kept.


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seeds": 0}, "seeds must be at least 1"),
        ({"seeds": [1, 1]}, "distinct"),
        ({"seeds": 10**12}, "at most 250,000 seeds"),
        ({"seconds": 1}, "not both"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"problems": "data.csv"}, "problem_for_file"),
        ({"algorithms": [nsga2()]}, "Competitor"),
        ({"algorithms": [READY / "full.toml"] * 2}, "2 algorithms have the name 'Full ensemble'"),
    ],
)
def test_bad_arguments_are_named(tiny, changes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        tiny(**changes)


@pytest.mark.parametrize("folder", [READY, READY / "paper"], ids=["ready", "paper"])
def test_the_ready_definitions_run_together(tiny, folder):
    files = sorted(folder.glob("*.toml"))
    assert tiny(algorithms=files, seeds=1).runs["status"].tolist() == ["ok"] * len(files)


def test_the_defaults_are_among_the_ready_definitions():
    ready = [read_competitor(path).described() for path in READY.glob("*.toml")]
    assert [each.name for each in default_competitors() if each.described() not in ready] == []
