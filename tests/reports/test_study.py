import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from octreview.errors import UserError
from octreview.jobs.worker import attempt
from octreview.reports.studies.markup import Table
from octreview.reports.studies.tables import write_study
from octreview.support.parallel import no_progress
from octreview.training.runs.request import Request
from octreview.training.runs.study import StudyFolder, study_names

pytestmark = pytest.mark.usefixtures("no_checkpoints")


@pytest.fixture
def small(backbone):
    return (f"network.backbone={backbone()}", "network.input_size=64", "autoencoder.epochs=1", "heads.epochs=2")


@pytest.fixture
def run_study(synthetic, tmp_path, cache):
    """In this process, which spares each run an import of torch."""

    def run(**fields):
        request = Request(synthetic, tmp_path / "study", device="cpu", as_study=True, **fields)
        request.set_up(cache, no_progress)
        for each in request.runs():
            attempt(each, "cpu")
        return StudyFolder(request.out)

    return run


@pytest.mark.parametrize("name", study_names())
def test_every_shipped_study_loads_with_one_split_and_one_budget(name):
    recipes = Request(Path(), Path(), study=name, as_study=True).runs().values()
    budgets = {each.schedule.model_dump_json(exclude={"sampler"}) for each in recipes if each.uses_loop}
    assert len(budgets) <= 1 and len({each.split.model_dump_json() for each in recipes}) == 1


def test_the_command_resumes_a_study_and_its_tables_hold_the_runs_figures(
    synthetic, tmp_path, tiny, octreview, cache, read_csv, events, no_process_left
):
    settings = (*tiny, "schedule.cycles=2", "split.by_scan=true", "network.view=whole")
    request = Request(
        synthetic, tmp_path / "s", ("default", "baseline"), "", (1, 2), settings, device="cpu", as_study=True
    )
    request.set_up(cache, no_progress)
    *done, last = request.runs()
    for run in done:
        attempt(run, "cpu")
    shutil.rmtree(last.path)
    printed = octreview(*shlex.split(request.command())[1:])
    assert [len(events(run.path, "start")) for run in request.runs()] == [1] * 4
    assert len({(run.path / "split.csv").read_bytes() for run in request.runs()}) == 1

    def scores(name):
        files = [read_csv(request.out / f"{name}-seed-{seed}" / "test_predictions.csv") for seed in (1, 2)]
        return np.array(
            [balanced_accuracy_score(*([row[k] for row in rows] for k in ("label", "prediction"))) for rows in files]
        )

    figures = {(row["method"], row["figure"]): row for row in read_csv(request.out / "results.csv")}
    ours = [float(figures["baseline", "balanced_accuracy"][key]) for key in ("mean", "sd")]
    assert ours == pytest.approx([scores("baseline").mean(), scores("baseline").std(ddof=1)])
    differences = {row["figure"]: row for row in read_csv(request.out / "differences.csv")}
    assert len(differences) == 5
    expected = (scores("default") - scores("baseline")).mean()
    assert float(differences["balanced_accuracy"]["difference"]) == pytest.approx(expected)
    assert [row["Parameters"] for row in read_csv(request.out / "cost.csv")] == ["11566384", "11178564"]
    assert float(read_csv(request.out / "cost.csv")[1]["GFLOPs"]) == pytest.approx(3.647 * (64 / 224) ** 2, rel=0.01)
    for text in (printed, *((request.out / f"results.{kind}").read_text("utf-8") for kind in ("md", "tex"))):
        assert f"{100 * ours[0]:.2f}" in text and text.count("may share patients") == 4
    assert "already in use" in octreview(*shlex.split(request.command())[1:], "--seeds", "3", fails=True)


def test_a_cross_validated_study_has_a_row_a_head_and_a_table_a_task(run_study, small, read_csv):
    study = run_study(study="cascade-heads", settings=(*small, "network.resizer=plain", "heads.compare=['bayes']"))
    tables = {table.title: table for table in write_study(study)}
    assert [title for title in tables if title.startswith("Results")] == [
        f"Results, {task}" for task in ("stage one", "stage two", "all at once")
    ]
    assert [row[0] for row in tables["Results, stage one"].rows[1:]] == ["DenseNet201, mlp", "DenseNet201, bayes"]
    assert "over 5 folds" in tables["Results, stage one"].note and len(tables["Size and speed"].rows) == 3
    alone = {(row["task"], row["method"]): row for row in read_csv(study.runs()[0].path / "results.csv")}
    for row in read_csv(study.path / "differences.csv"):
        assert row["t_test_p"] == alone[row["task"], "bayes"]["t_test_p"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"recipes": ("default", "cascade-cv")}, "one split"),
        ({"recipes": ("default", "default")}, "only once"),
        ({"seeds": (1, 1)}, "only once"),
        ({"seeds": tuple(range(1001))}, "at most 1,000"),
        ({"study": "moe-balancing", "settings": ("loss.balance=1",)}, "the same thing"),
        ({"settings": ("seed=3",)}, "--seeds"),
        ({"study": "none"}, "moe-losses"),
        ({"sbatch": ("gpu",)}, "KEY=VALUE"),
    ],
)
def test_a_meaningless_study_is_refused_before_its_folder_is_made(run_study, tmp_path, fields, cause):
    with pytest.raises(UserError, match=cause):
        run_study(**fields)
    assert not (tmp_path / "study").exists()


def test_names_stay_text_in_markdown_and_latex():
    table = Table("a_b", [["Method", "Value"], [r"<b>|\input{x} 5% & [y]", "-1.0 ± 2"]], "50%")
    assert r"\<b\>\|\\input{x} 5% \& \[y\]" in table.markdown()
    assert r"\textbackslash{}input\{x\} 5\% \& {[}y{]}" in table.latex() and r"$-$1.0 $\pm$ 2" in table.latex()
