"""The report of a study, from made-up results."""

import base64
import html
import re
import shutil
import subprocess
from itertools import product
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.font_manager import fontManager, get_font
from scipy import stats

from pepd_pymoo import Pool
from pepd_pymoo.study import Competitor, read_problem, read_study
from pepd_pymoo.study.report import _figures, report_files
from pepd_pymoo.study.report._canvas import _SETTINGS, Picture

MARKUP = ["<b>bold</b> & μ", r"_$x^2$ 50% \alpha #1 {a}~", "[v2] *a|b--c"]


def made_up(problems, algorithms, n_seeds=2, points=(), noise=0.01):
    """Results in which later algorithms are worse. `problems` maps names to data sets."""
    rng = np.random.default_rng(0)
    runs, fronts, traces = [], [], []
    for problem, (place, algorithm), seed in product(
        problems, enumerate(algorithms), range(n_seeds)
    ):
        key = {"problem": problem, "algorithm": algorithm, "seed": seed, "fold": 0}
        error = 0.1 + noise * (place + rng.random())
        sizes = [1] if algorithm in points else [1, 3, 5 + 2 * seed]
        front = [
            {"size": k, "validation_error": error / k, "test_error": error, "diversity": 1 / k}
            for k in sizes
        ]
        fronts += [key | point for point in front]
        traces += [
            key | {"n_eval": 10**k, "seconds": k / 10, "hypervolume": 1 - error / k}
            for k in range(1, len(sizes) + 1)
        ]
        runs.append(
            key
            | front[-1]
            | {"dataset": problems[problem], "pool": "bagging", "status": "ok", "message": ""}
            | {"objective": "zero_one", "budget": "1000 evaluations", "n_eval": 1000}
            | {"seconds": 0.3, "train_seconds": 1.0, "n_members": 20, "max_size": np.nan}
            | {"entropy": np.nan if algorithm in points else error, "cost": np.nan}
            | {"hypervolume": 1 - error / 3, "test_hypervolume": 1 - error}
            | {"igd_plus": error / 9, "igd_reference": "best known", "pool_test_error": 0.2}
            | {"error": "zero_one", "judged_on": "error, size", "weighted": False}
            | {"diversity_measure": "disagreement", "minimised_as_judged": True}
        )
    fronts, traces = pd.DataFrame(fronts), pd.DataFrame(traces)
    return SimpleNamespace(
        runs=pd.DataFrame(runs),
        fronts=lambda name: fronts[fronts["problem"] == name].drop(columns="problem"),
        traces=lambda name: traces[traces["problem"] == name].drop(columns="problem"),
        settings={
            "problems": [{"name": name, "split": {"test": 0.2}} for name in problems],
            "algorithms": [{"name": name} for name in algorithms],
            "seeds": list(range(n_seeds)),
            "data_digests": dict(problems),
            "versions": {"numpy": "9.8.7"},
        },
    )


def datasets(number):
    return {f"p{index}": f"d{index}" for index in range(number)}


def fail(results, condition):
    rows = results.runs.eval(condition)
    results.runs.loc[rows, ["status", "message"]] = "failed", "ValueError: <no luck>"
    results.runs.loc[rows, ["test_error", "hypervolume", "seconds"]] = np.nan


def words(files):
    page = re.sub(r"<style>.*</style>|<[^>]*>", " ", files["report.html"].decode(), flags=re.S)
    return " ".join(html.unescape(page).split())


def pictures(files):
    sources = re.findall(r'base64,([^"]*)', files["report.html"].decode())
    return ["".join(ElementTree.fromstring(base64.b64decode(s)).itertext()) for s in sources]


@pytest.fixture
def _no_figures(monkeypatch):
    for module in "_files", "_galleries":
        blank = lambda stem, *_: Picture(stem, "", b"")  # noqa: E731
        monkeypatch.setattr(f"pepd_pymoo.study.report.{module}.picture", blank)


@pytest.fixture(scope="module")
def marked_up():
    return dict(report_files(made_up({"../<i>a</i>_%": "$d$"}, MARKUP, points=MARKUP[2:])))


def test_the_page_needs_nothing_else_and_links_every_file(marked_up):
    page = marked_up["report.html"].decode()
    links = set(re.findall(r'(?:href|src)="(?!data:)([^"]*)', page))
    anchors = {f"#{name}" for name in re.findall(r' id="([^"]*)', page)}
    assert links == anchors | set(marked_up) - {"report.html"}
    assert "<script" not in page
    assert "numpy 9.8.7" in words(marked_up)
    assert [data[:5] for path, data in marked_up.items() if ".pdf" in path] == [b"%PDF-"] * 3


def test_names_stay_text(marked_up):
    assert not re.search("<b>bold|<i>", marked_up["report.html"].decode())
    assert all(name in words(marked_up) for name in MARKUP)
    fronts, attainment, convergence = pictures(marked_up)
    assert all(name in fronts for name in MARKUP)
    for picture in attainment, convergence:
        shown = ["".join(name.split()) in "".join(picture.split()) for name in MARKUP]
        assert shown == [True, True, False]  # one is a point
    latex = marked_up["tables/overview.tex"].decode()
    assert r"\_\$x\textasciicircum{}2\$ 50\% \textbackslash{}alpha \#1 \{a\}" in latex
    assert "\n{[}v2] {*}a" in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_tables_compile(marked_up, crowd, tmp_path):
    files = [*marked_up.items(), *crowd[0].items()]
    tables = b"\n".join(data for path, data in files if path.endswith(".tex"))
    start = rb"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "all.tex").write_bytes(start + tables + rb"\end{document}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.usefixtures("_no_figures")
def test_paths_are_safe_and_distinct():
    names = ["A", "a", "../a", "数据", "x" * 300]
    results = made_up(dict.fromkeys(names, "d"), ["one"], n_seeds=1, points=["one"])
    paths = [path for path, _ in report_files(results) if "problem-" in path]
    assert len({path.lower() for path in paths}) == len(names)  # a table each, and no lone dot
    assert all(re.fullmatch(r"(tables|figures)/[\w-]{1,80}\.(tex|pdf)", p, re.A) for p in paths)


def test_equal_results_give_equal_files_and_no_global_state_changes():
    before = dict(matplotlib.rcParams.copy()), plt.get_fignums()
    first, second = (dict(report_files(made_up(datasets(1), ["A"], n_seeds=1))) for _ in range(2))
    assert first == second
    assert (dict(matplotlib.rcParams.copy()), plt.get_fignums()) == before
    assert "a comparison needs two algorithms" in words(first)
    assert not re.search(r"±|\bnan\b", words(first))


@pytest.mark.usefixtures("_no_figures")
def test_means_and_spread_are_over_seeds():
    results = made_up(datasets(1), ["A", "B"], points=["B"])
    results.runs["test_error"] = [0.1, 0.3, 0.2, 0.4]
    files = dict(report_files(results))
    table = files["tables/overview.tex"].decode()
    assert r"A & \textbf{20.00} $\pm$ 14.14 & 6.0 $\pm$ 1.4" in table
    assert r"B & 30.00 $\pm$ 14.14 & \textbf{1.0} $\pm$ 0.0 & 1.000" in table
    assert "A & 1.00 &  & 2/0/0" in files["tables/test-error-wins.tex"].decode()


@pytest.mark.usefixtures("_no_figures")
def test_each_measure_is_tested_in_its_own_direction():
    files = dict(report_files(made_up(datasets(7), list("ABC"), n_seeds=1, points=list("ABC"))))
    # Seven wins: p = 2 / 128, times three pairs. Friedman: 7 * (3 - 1).
    for stem in "test-error", "hypervolume":
        assert (
            r"A & C & 7/0/0 & 0.016 & \textbf{0.047}" in files[f"tables/{stem}-tests.tex"].decode()
        )
    assert "(χ² = 14.00; Iman and Davenport's F(2, 12) = inf, p < 0.001)" in words(files)
    assert "correction: 1 of 3 by mean rank, 3 of 3 by Wilcoxon's test." in words(files)
    assert "Size All algorithms tie throughout." in words(files)
    assert "figures/test-error-ranks.pdf" in files
    assert "Too few" not in words(files)


@pytest.mark.usefixtures("_no_figures")
def test_neither_seeds_nor_pools_stand_in_for_data_sets():
    problems = {f"p{index}": f"d{index % 2}" for index in range(6)}
    files = dict(report_files(made_up(problems, ["A", "B"], n_seeds=8, points=["A", "B"])))
    assert "Too few data sets for a test across data sets: 2, where at least 6" in words(files)
    assert "A & 1.00 &  & 2/0/0" in files["tables/test-error-wins.tex"].decode()
    assert not [path for path in files if path.endswith(("-tests.tex", "-ranks.pdf"))]


@pytest.mark.usefixtures("_no_figures")
def test_a_test_that_cannot_succeed_is_pointed_out():
    results = made_up(datasets(6), list("ABC"), n_seeds=1, points=list("ABC"))
    assert "That takes at least 7 data sets" in words(dict(report_files(results)))


@pytest.mark.usefixtures("_no_figures")
def test_problems_of_one_data_set_weigh_the_same_whatever_their_seeds():
    results = made_up({"p": "d", "q": "d"}, ["A"])
    results.runs["test_error"] = [0.1, 0.3, 0.6, 0.0]
    fail(results, "problem == 'q' and seed == 1")
    assert latex_rows(dict(report_files(results)), "test-error")[-1] == ["Mean", "40.00"]


@pytest.mark.usefixtures("_no_figures")
def test_a_data_set_under_two_names_counts_once():
    results = made_up({"p": "d", "q": "copy", "r": "copy", "s": "other"}, ["A"])
    results.settings["data_digests"] = {"p": "1", "q": "1", "r": "2", "s": "3"}
    results.runs["test_error"] = np.repeat([0.1, 0.2, 0.6, 0.5], 2)
    files = dict(report_files(results))
    assert "The comparisons rest on 2 data sets" in words(files)
    assert latex_rows(files, "test-error")[-1] == ["Mean", "40.00"]  # of 30% and 50%


@pytest.fixture(scope="module")
def crowd():
    """The files and figures of twenty algorithms, of which the last two weight their members."""
    names = [f"Algorithm number {number}" for number in range(20)]
    results = made_up({"breast_cancer": "d"}, names, points=names[9:])
    results.runs.loc[18:, "objective"] = "own rule"
    results.runs.loc[0, "budget"] = "1 s"
    results.runs.loc[36:, ["weighted", "test_error"]] = [
        [True, e] for e in (0.01, 0.01, 0.02, 0.03)
    ]
    figures = []

    def keep(figure, *_, format, **__):
        figures.extend([figure] * (format == "pdf"))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("matplotlib.figure.Figure.savefig", keep)
        files = dict(report_files(results))
    return files, figures


def test_a_crowd_is_spread_over_figures_with_plain_names(crowd):
    files, _ = crowd
    kinds = "fronts fronts-2 fronts-3 attainment attainment-2 convergence convergence-2"
    expected = {f"figures/problem-breast_cancer-{kind}.pdf" for kind in kinds.split()}
    assert {path for path in files if path.endswith(".pdf")} == expected
    assert "not all given the same budget" in words(files)


def test_the_page_opens_with_the_test_error_and_its_tables_are_narrow(crowd):
    page = crowd[0]["report.html"].decode()
    assert re.search("<img|tables/[^.]*", page)[0] == "tables/test-error"
    assert max(row.count("</t") - 1 for row in re.findall("<tr>.*?</tr>", page, re.S)) <= 14


def test_figures_fit_a_column_with_all_their_text_and_little_empty_range(crowd):
    ranks = pd.Series(np.linspace(2, 19, 20), [f"Algorithm number {n}" for n in range(20)])
    with matplotlib.rc_context(_SETTINGS):
        diagram = _figures.draw_critical_difference(ranks, 6, True)
    for figure in *crowd[1], diagram:
        ink, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
        assert 0 <= ink.x0 < ink.x1 <= width <= 3.35
        assert 0 <= ink.y0 < ink.y1 <= height <= 8
        assert min(text.get_size() for text in figure.findobj(matplotlib.text.Text)) >= 7
    for ax in crowd[1][0].axes:
        heights = np.concatenate([line.get_ydata() for line in ax.lines[:-1]])
        assert np.ptp(heights) > 0.8 * np.ptp(ax.get_ylim())


def test_weighted_votes_are_ranked_among_themselves(crowd):
    tables = {path: data.decode() for path, data in crowd[0].items() if path.endswith(".tex")}
    assert "1. Algorithm number 0 & 1.00" in tables["tables/test-error-wins.tex"]
    assert "number 18" not in tables["tables/test-error-wins.tex"]
    assert "number 18 & 1.00 &  & 2/0/0 \\" in tables["tables/test-error-weighted-wins.tex"]
    assert re.findall(r"(\d+) & \\textbf", tables["tables/overview.tex"])[0] == "0"
    assert "number 0 & Algorithm number 18" not in tables["tables/splits-breast_cancer.tex"]


@pytest.mark.usefixtures("_no_figures")
def test_a_third_objective_gets_figures_of_its_own():
    results = made_up(datasets(1), ["A", "B"])
    results.runs["judged_on"] = "error, diversity, size"
    files = dict(report_files(results))
    for kind in "fronts", "fronts-diversity", "attainment", "attainment-diversity":
        assert f"figures/problem-p0-{kind}.pdf" in files
    assert "error, diversity, size & best known" in files["tables/design.tex"].decode()


@pytest.mark.usefixtures("_no_figures")
def test_errors_of_different_units_are_compared_as_shares_of_the_pools():
    results = made_up(datasets(2), ["A", "B"], n_seeds=1)
    results.runs["error"], results.runs["pool_test_error"] = "squared", [2e6, 2e6, 0.1, 0.1]
    results.runs["test_error"] = [2.2e6, 2e6, 0.05, 0.1]
    files = dict(report_files(results))
    assert r"A & \textbf{80.00}" in files["tables/overview.tex"].decode()
    assert r"A & \textbf{0.05000}" in files["tables/problem-p1.tex"].decode()


@pytest.mark.usefixtures("_no_figures")
def test_only_what_all_finished_is_compared():
    results = made_up(datasets(3), list("ABC"))
    results.runs["test_error"] = 0.1 + 0.5 * results.runs["seed"]
    fail(results, "algorithm == 'C' or (algorithm == 'B' and problem == 'p1')")
    results.runs = results.runs.query("not (algorithm == 'B' and problem == 'p0' and seed == 1)")
    files = dict(report_files(results))
    table = files["tables/test-error.tex"].decode()
    assert "p0 & 10.00 & 10.00" in table
    assert r"p1 & 35.00 $\pm$ 35.36 & n/a" in table
    assert "0/2/0" in files["tables/test-error-wins.tex"].decode()
    for sentence in (
        "Failed: 8. Not run yet: 1.",
        "C finished no run",
        "p0 is compared on 1 of 2 splits",
        "p1 has no run of B",
        "p1 B 0, 1 ValueError: <no luck>",
    ):
        assert sentence in words(files)


@pytest.mark.parametrize("condition", ["seed >= 0", "(algorithm == 'A') == (seed == 0)"])
def test_a_study_with_nothing_in_common_still_gets_a_page(condition):
    results = made_up(datasets(1), ["A", "B"])
    fail(results, condition)
    text = words(dict(report_files(results)))
    assert "p0 is left out" in text
    assert "There is nothing to test" in text


def holm(p):
    """Each p counts once for every p that is no smaller, and none may overtake a larger one."""
    return np.array([min(max(q * (p >= q).sum() for q in p[p <= own]), 1) for own in p])


def latex_rows(files, stem):
    lines = files[f"tables/{stem}.tex"].decode().splitlines()
    return [line.removesuffix(r" \\").split(" & ") for line in lines if " & " in line]


@pytest.mark.usefixtures("_no_figures")
@pytest.mark.parametrize(("column", "sign"), [("hypervolume", 1), ("igd_plus", -1)])
def test_marks_against_the_control_agree_with_scipy(column, sign):
    results = made_up(datasets(5), list("ABCD"), n_seeds=10, points=list("ABCD"))
    rng = np.random.default_rng(0)
    values = rng.normal(0.5, 0.01, (5, 4, 10)) + rng.normal(0, 0.015, (5, 4, 1))
    results.runs[column] = values.ravel()
    files = dict(report_files(results, control="D"))
    _, *rows, counts = latex_rows(files, column.replace("_", "-"))
    expected = []
    for problem in values:
        gains = sign * (problem[:3] - problem[3])
        p, marks = stats.wilcoxon(gains, axis=1).pvalue, [r"$\approx$"] * 3
        for step, rival in enumerate(np.argsort(p)):
            if p[rival] >= 0.05 / (3 - step):
                break
            marks[rival] = "+" if np.median(gains[rival]) > 0 else "$-$"
        expected.append(marks)
    assert [[cell.split()[-1] for cell in row[1:4]] for row in rows] == expected
    kinds = "+", "$-$", r"$\approx$"
    assert set(np.ravel(expected)) == set(kinds)
    tallies = ["/".join(str(own.count(k)) for k in kinds) for own in zip(*expected, strict=True)]
    assert counts[1:] == [*tallies, "control"]
    assert " ".join(counts[1:]) in words(files)
    assert "from D, by Wilcoxon's two-sided signed-rank test" in words(files)


@pytest.mark.usefixtures("_no_figures")
@pytest.mark.parametrize(("n_folds", "tally"), [(1, "0/1/0"), (2, "n/a")])
def test_marks_need_enough_seeds_and_folds_are_no_seeds(n_folds, tally):
    results = made_up(datasets(1), ["A", "B"], n_seeds=6, points=["A", "B"])
    results.runs["seed"], results.runs["fold"] = divmod(results.runs["seed"], n_folds)
    files = dict(report_files(results))
    assert latex_rows(files, "hypervolume")[-1][1:] == ["control", tally]


@pytest.mark.usefixtures("_no_figures")
def test_the_main_table_agrees_with_scipy():
    results = made_up(datasets(8), list("ABCD"), n_seeds=10, points=list("ABCD"))
    rng = np.random.default_rng(0)
    errors = rng.normal(0.3, 0.01, (8, 4, 10)) + rng.normal(0, 0.015, (8, 4, 1))
    errors[:, 0] += 0.04
    results.runs["test_error"] = errors.ravel()
    files = dict(report_files(results, control="D"))
    _, *rows, means, records, p_values = latex_rows(files, "test-error")
    expected = []
    for problem in errors:
        t = stats.ttest_rel(problem[:3], problem[[3] * 3], axis=1).statistic
        t *= np.sqrt(0.1 / (0.1 + 0.2 / 0.8))  # Nadeau and Bengio's correction
        differs = holm(2 * stats.t.sf(abs(t), 9)) < 0.05
        expected.append(np.where(differs, np.where(t < 0, "+", "$-$"), r"$\approx$").tolist())
    assert [[cell.split()[-1] for cell in row[1:4]] for row in rows] == expected
    assert len(set(np.ravel(expected))) == 3

    def numbers(row):
        return [float(re.search(r"[\d.]+", cell)[0]) for cell in row[1:4]]

    gains = errors.mean(axis=2)[:, [3]] - errors.mean(axis=2)[:, :3]
    assert numbers(means) == pytest.approx(100 * errors.mean(axis=(0, 2))[:3], abs=0.005)
    assert records[1:] == [*(f"{n}/0/{8 - n}" for n in (gains > 0).sum(axis=0)), "control"]
    assert numbers(p_values) == pytest.approx(holm(stats.wilcoxon(gains).pvalue), abs=0.0005)


@pytest.mark.usefixtures("_no_figures")
def test_hypervolume_ranks_and_marks_only_searches_that_minimised_it():
    results = made_up(datasets(1), list("ABC"), n_seeds=6, points=list("ABC"))
    results.runs["minimised_as_judged"] = results.runs["algorithm"] != "A"
    files = dict(report_files(results))
    _, row, tallies = latex_rows(files, "hypervolume")
    assert tallies[1:] == ["n/a", "control", "0/1/0"]
    assert ["textbf" in cell for cell in row[1:]] == [False, True, False]
    assert [row[0] for row in latex_rows(files, "igd-plus-wins")[1:]] == ["B", "C"]
    assert latex_rows(files, "test-error-wins")[1][0] == "A"


@pytest.mark.usefixtures("_no_figures")
def test_the_papers_files_show_entropy(tiny):
    root = Path(__file__).parents[2]
    objective = read_problem(root / "problems/paper/heart-knn.toml").objective
    rivals = [root / f"algorithms/paper/{name}.toml" for name in ("pepd-disagreement", "full")]
    results = tiny(tiny.stored(objective=objective), rivals, seeds=1)
    header, _, full = latex_rows(dict(report_files(results)), "overview")
    assert f"{results.runs['entropy'][1]:.3f}" in full[header.index("Entropy")]
    assert set(results.runs["judged_on"]) == {"error, size"}


def test_an_unknown_control_is_refused_before_any_run(tiny):
    with pytest.raises(ValueError, match=r"control.*PEPD"):
        tiny(tiny.stored(), control="nobody")
    assert not tiny.out.exists()


@pytest.mark.usefixtures("_no_figures")
@pytest.mark.parametrize(
    ("problems", "rivals", "used"),
    [
        (None, None, "disagreement"),
        (None, "double_fault", "double_fault"),
        ("mcc", "entropy", "mcc"),
        (None, "fidelity", "fidelity"),
    ],
)
def test_diversity_is_by_the_measure_that_the_study_used(tiny, problems, rivals, used):
    y = np.arange(60) % 2
    pool = Pool([y, y, 1 - y], y)  # Two of three pairs always disagree, and none errs together.
    search = Competitor(name="S", algorithm="POSS", objective={"diversity": rivals})
    competitors = [search, Competitor(name="All", algorithm="full")]
    problem = tiny.stored(pool, objective={"diversity": problems})
    results = tiny(problem, competitors, seeds=1, report=True, control="All")
    of_all = 0 if used in ("double_fault", "fidelity") else 1 / 3
    assert results.runs["diversity"][1] == pytest.approx(of_all)
    page = words({"report.html": (tiny.out / "report.html").read_bytes()})
    assert f"Diversity penalty ({used})" in page


@pytest.fixture
def figures(monkeypatch):
    kept = []
    save = lambda figure, *_, format, **__: kept.extend([figure] * (format == "pdf"))  # noqa: E731
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", save)
    return kept


@pytest.mark.parametrize("n_searches", [1, 7])
def test_no_figure_of_fronts_holds_one_algorithm_alone(figures, n_searches):
    names = list("ABCDEFGH")
    results = made_up(datasets(1), names, n_seeds=1, points=names[n_searches:])
    results.runs.loc[n_searches:, "objective"] = "own rule"
    dict(report_files(results))
    assert [len(figure.legends[0].get_texts()) for figure in figures] == [4, 4, n_searches]


def test_convergence_shows_the_standard_deviation_over_seeds(figures):
    results = made_up(datasets(1), ["A"], n_seeds=4)
    dict(report_files(results))
    [band] = figures[-1].axes[0].collections
    x, y = band.get_paths()[0].vertices.T
    last = 100 * results.runs["hypervolume"]
    assert y.max() == pytest.approx(last.mean() + last.std())
    assert np.isclose(y[x == x.max()], last.mean() - last.std()).any()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("has_font", [False, True])
def test_chinese_names_are_drawn_or_get_one_note(monkeypatch, has_font):
    fonts = [font for font in fontManager.ttflist if font.name.startswith("DejaVu")]
    if not has_font:
        monkeypatch.setattr(fontManager, "ttflist", fonts)
    elif not any(
        get_font(font.fname).get_char_index(ord("剪")) and "Last Resort" not in font.name
        for font in fontManager.ttflist
    ):
        pytest.skip("needs a Chinese font")
    files = dict(report_files(made_up(datasets(1), ["剪枝", "B"], n_seeds=1)))
    assert words(files).count("has the characters 剪枝") == (not has_font)


def test_one_diverged_error_does_not_flatten_the_fronts(figures):
    results = made_up(datasets(1), ["A", "B"], n_seeds=1, points=["B"])
    results.runs["error"] = "squared"
    results.runs.loc[1, ["validation_error", "test_error"]] = 1e16
    files = dict(report_files(results))
    assert [ax.get_yscale() for ax in figures[0].axes] == ["log", "log"]
    assert latex_rows(files, "overview")[2][1] == "1.000e+16"


@pytest.mark.usefixtures("_no_figures")
@pytest.mark.parametrize("store", ["format-1", "format-2"])
def test_an_earlier_store_gets_a_report_with_its_diversity(store):
    files = dict(report_files(read_study(Path(__file__).with_name(store))))
    assert re.search(r"Diversity penalty \(|Entropy", words(files))
    assert "tables/igd-plus.tex" in files


def test_a_study_that_has_not_begun_gets_a_page():
    results = made_up(datasets(1), ["A", "B"])
    results.runs = results.runs[:0]
    assert "0 of 4 runs finished" in words(dict(report_files(results)))


@pytest.mark.usefixtures("_no_figures")
def test_the_main_table_says_why_a_failed_control_leaves_it_without_marks():
    results = made_up(datasets(1), ["A", "B", "C"])
    fail(results, "algorithm == 'A'")
    table = dict(report_files(results, control="A"))["tables/test-error.tex"].decode()
    assert "the control, A, finished no run" in table
