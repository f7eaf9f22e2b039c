"""The report's sections, put together as files."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import count

import jinja2
import pandas as pd

from pepd_pymoo._checks import check_choice
from pepd_pymoo.study._results import StudyResults
from pepd_pymoo.study.report import _design, _figures, _scores, _verdicts
from pepd_pymoo.study.report._canvas import Gallery, picture
from pepd_pymoo.study.report._galleries import galleries
from pepd_pymoo.study.report._measures import Criterion, counted, measures_of
from pepd_pymoo.study.report._report_table import ReportTable
from pepd_pymoo.study.report._sample import MIXED, WEIGHTED, Sample
from pepd_pymoo.study.report._statistics import ALPHA, compare_all


@dataclass
class Section:
    anchor: str
    title: str
    introduction: str = ""
    verdicts: list[str] = field(default_factory=list)
    exhibits: list[ReportTable | Gallery] = field(default_factory=list)
    folded: list[ReportTable] = field(default_factory=list)  # closed until the reader opens them

    def files(self) -> Iterator[tuple[str, bytes]]:
        for exhibit in self.exhibits + self.folded:
            if isinstance(exhibit, ReportTable):
                yield exhibit.path, exhibit.latex().encode()
            else:
                yield from ((each.path, each.pdf) for each in exhibit.pictures)


def report_files(results: StudyResults, control: str | None = None) -> Iterator[tuple[str, bytes]]:
    """Yield the relative path and the content of each file of a study's report.

    These are `report.html`, which needs no other file, then `tables/*.tex` and `figures/*.pdf`.
    Nothing is written. Paths are safe whatever the problems are called, and equal results give
    equal files. docs/guide/study-report.md says how everything is computed.

    `control` names the algorithm against which the others are marked, by default the first.
    """
    if control is not None:
        check_choice("control", control, [each["name"] for each in results.settings["algorithms"]])
    sample = Sample(results)
    overview = Section("overview", "At a glance")
    design = Section("design", "Design and budgets")
    measures = []
    if not sample.finished.empty:
        design.exhibits += [_design.problems(sample), _design.budgets(sample)]
    if not sample.paired.empty:
        control = control or sample.algorithms[0]
        criteria = measures_of(sample.paired)
        overview.exhibits.append(_scores.error_table(sample, criteria[0], control))
        measures = [_measure_section(sample, each, control) for each in criteria]
    slugs = _slugs(sample.splits)
    problems = [
        _problem_section(results, sample, slugs[problem], runs)
        for problem, runs in sample.by_problem
    ]
    if not sample.complete.empty:
        overview.exhibits.append(_scores.overview(sample))

    yield "report.html", _page(results, sample, overview, design, measures, problems).encode()
    sections = overview, design, *measures, *problems
    yield from dict(file for section in sections for file in section.files()).items()


def _measure_section(sample: Sample, measure: Criterion, control: str) -> Section:
    direction = "Lower" if measure.lower_is_better else "Higher"
    section = Section(measure.stem, measure.title, f"{measure.meaning} {direction} ranks first.")
    if measure.judges_search:
        section.introduction += (
            " Only the searches that minimise what the fronts are judged on are ranked and marked."
        )
        section.exhibits.append(_scores.search_table(sample, measure, control))
    elif len(sample.by_problem) > 1 and measure.stem != "test-error":  # which opens the page
        section.exhibits.append(_scores.measure_table(sample, measure))
    for group, names in sample.ranked(measure).items():
        if len(names) > 1 and not sample.complete.empty:
            _add_ranking(section, sample, measure, group)
    return section


def _add_ranking(section: Section, sample: Sample, measure: Criterion, group: str) -> None:
    several = sample.n_datasets > 1
    values = sample.by_dataset(measure.column) if several else sample.by_split(measure.column)
    unit = counted(len(values), "data set" if several else "split")
    comparison = compare_all(
        measure.sign * values[sample.ranked(measure)[group]], independent=several
    )
    stem = measure.stem
    verdict = _verdicts.verdict(comparison)
    if len(sample.groups) > 1:
        stem += {WEIGHTED: "-weighted", MIXED: "-mixed"}.get(group, "")
        measure = replace(measure, title=f"{measure.title} ({group.lower()})")
        verdict = f"{group}. {verdict}"
    section.verdicts.append(verdict)
    if friedman := comparison.friedman:
        differ = friedman.p < ALPHA
        bars = (
            f"A bar joins algorithms that Nemenyi's test cannot tell apart at the level {ALPHA}."
            if differ
            else "One bar joins all algorithms, since Friedman's test finds no difference."
        )
        shown = comparison.ranks, friedman.critical_difference, differ
        diagram = picture(f"{stem}-ranks", _figures.draw_critical_difference, *shown)
        caption = f"{measure.title}: mean ranks over {unit}, the best on top. {bars}"
        section.exhibits.append(Gallery(caption, [diagram]))
    section.exhibits.append(_verdicts.win_table(stem, measure, comparison, unit))
    if comparison.tested:
        section.folded.append(_verdicts.pair_table(stem, measure, comparison))


def _problem_section(
    results: StudyResults, sample: Sample, slug: str, runs: pd.DataFrame
) -> Section:
    stem = f"problem-{slug}"
    first = runs.iloc[0]
    splits = counted(runs["split"].nunique(), "split")
    about = f"Data set: {first['dataset']}. Pool: {first['pool']}. {splits}."
    section = Section(stem, first["problem"], about)
    section.exhibits += galleries(stem, results, sample, runs)
    if sample.complete.empty or len(sample.by_problem) > 1:  # else it is the overview
        section.exhibits.insert(1, _scores.problem_table(stem, sample, runs))
    if tests := _verdicts.split_table(f"splits-{slug}", measures_of(runs)[0], sample, runs):
        section.folded.append(tests)
    return section


def _slugs(names: Iterable[str]) -> dict[str, str]:
    """Return a safe file name for each. Those that would collide on any system are numbered."""
    slugs = {}
    taken = set()
    for name in names:
        plain = "-".join(re.findall(r"\w+", name, re.ASCII))[:60] or "unnamed"
        candidates = (plain if number == 1 else f"{plain}-{number}" for number in count(1))
        slugs[name] = next(slug for slug in candidates if slug.lower() not in taken)
        taken.add(slugs[name].lower())
    return slugs


def _page(
    results: StudyResults,
    sample: Sample,
    overview: Section,
    design: Section,
    measures: list[Section],
    problems: list[Section],
) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pepd_pymoo.study.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["counted"] = counted
    environment.filters["json"] = lambda value: json.dumps(value, indent=2, ensure_ascii=False)
    environment.tests["table"] = lambda exhibit: isinstance(exhibit, ReportTable)

    settings = results.settings
    failed = results.runs.query("status == 'failed'").fillna({"message": ""})
    searched = sample.finished[sample.finished["algorithm"].isin(sample.searches)]
    n_planned = len(settings["algorithms"]) * sum(sample.n_splits.values())
    exhibits = [each for section in (overview, *measures, *problems) for each in section.exhibits]
    pictures = [each for shown in exhibits if isinstance(shown, Gallery) for each in shown.pictures]
    return environment.get_template("report.html").render(
        settings=settings,
        n_planned=n_planned,
        n_finished=len(sample.finished),
        n_failed=len(failed),
        n_datasets=sample.n_datasets,
        failures=failed.groupby(["problem", "algorithm", "message"], sort=False)["seed"].unique(),
        has_groups=len(sample.groups) > 1,
        undrawn="".join(sorted({c for each in pictures for c in each.undrawn})),
        omissions=sample.omissions,
        limits=_verdicts.limits(sample),
        budgets_differ=searched.groupby("problem")["budget"].nunique().gt(1).any(),
        overview=overview,
        design=design,
        measures=measures,
        problems=problems,
    )
