import json
import runpy
import shlex
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from cmsm import CMSMRegressor
from cmsm.cli import main
from cmsm.config import conf_folder
from cmsm.experiments.plans import read_experiment
from cmsm.reports.published import PHRASE_SCORES, RESULTS
from cmsm.tracking.queries import fetched, find_rows

ANALYSIS = Path(__file__).parents[2] / "analysis"
HOSTILE = "=<script>alert(1)</script> $a_b$ 5%"


def cmsm(line, exit_code=0):
    result = CliRunner().invoke(main, shlex.split(line))
    assert result.exit_code == exit_code, (result.output, result.exception)
    return result


def cmsm_json(line):
    return json.loads(cmsm(f"{line} --json").stdout)


def write_stars(name):
    stars = {"awful": 1, "poor": 2, "fair": 3, "good": 4, "superb": 5}
    rows = [(f"{word} {thing}", level) for word, level in stars.items() for thing in ("", "film", "day out", "meal")]
    pd.DataFrame([*rows, (HOSTILE, 5)], columns=["text", "score"]).to_csv(name, index=False)


def table(pattern):
    (path,) = Path("report/tables").glob(pattern)
    return pd.read_csv(path)


def test_own_data_is_compared_group_by_group_and_the_page_is_logged(store):
    write_stars("<i>$a$_stars.csv")
    Path("mine.yaml").write_text("{data: <i>$a$_stars.csv, folds: 3, method: [constant, bow-ologit]}")
    cells = cmsm_json("sweep mine.yaml --jobs 1")["cells"]
    cmsm("cv --data '<i>$a$_stars.csv' --folds 3 --split-seed 5 --method constant --jobs 1")
    made = cmsm_json("report --pdf")
    assert (made["cross_validations"], made["folds"], made["folds_failed"]) == (3, 9, 0)
    assert made["notices"] == ["The store has no runs for the paper's tables. Run: cmsm sweep paper"]
    assert {Path(name).suffix for name in made["files"]} == {".html", ".md", ".tex", ".csv", ".png", ".pdf"}

    compared = table("*3-folds-??????.csv").set_index("label")
    assert compared["test_mae"].to_dict() == pytest.approx({cell["label"]: cell["test_mae"] for cell in cells})
    assert compared["test_mae_rounded"].notna().all()
    assert compared.loc["constant", "pairs"] == 3
    assert len(table("*seed-5-??????.csv")) == 1
    assert "'" + HOSTILE in table("*3-folds-??????-worst.csv")["Phrase"].tolist()

    page = Path(made["page"]).read_text("utf-8")
    assert "<script" not in page and "<i>" not in page and "&lt;script&gt;" in page
    assert page.count("src=") == page.count('src="data:image/png') > 0
    with fetched(store, made["run_id"], "report.html") as logged:
        assert logged.read_text("utf-8") == page

    assert cmsm_json("report --sweep mine.yaml --out one")["folds"] == 6
    assert "Did you mean 'mine'?" in cmsm("report --sweep mien", 1).output
    assert "Cannot write" in cmsm("report --out mine.yaml", 1).output


def test_a_run_whose_starting_model_saw_some_rows_is_not_ranked_against_the_others(store):
    write_stars("stars.csv")
    rows = pd.read_csv("stars.csv")
    CMSMRegressor(m=2, continue_from="none").fit(rows["text"][::3], rows["score"][::3]).model_.save("saw.cmsm")
    CMSMRegressor(m=2, continue_from="none").fit(rows["text"] + " too", rows["score"]).model_.save("other.cmsm")
    CMSMRegressor(m=2, continue_from="none").fit(rows["text"], rows["score"]).model_.save("all.cmsm")
    grids = "[{method: constant}, {continue_from: [saw.cmsm, other.cmsm, all.cmsm]}]"
    Path("mine.yaml").write_text(f"{{data: stars.csv, split: rows, folds: 3, grids: {grids}}}")
    cells = cmsm_json("sweep mine.yaml --jobs 1")["cells"]
    assert [cell["best"] for cell in cells] == [False, True, True, False]
    store.client.log_metric(cells[1]["run_id"], "validation_mae", 0)
    (finding,) = cmsm_json("report")["findings"]
    assert "other.cmsm (which uses continue_from) is the best of 2 by" in finding
    assert "not ranked against adaptive continue_from=saw.cmsm" in finding
    compared = table("*3-folds-??????.csv")
    assert compared["run_id"].tolist() == [cells[place]["run_id"] for place in (2, 0, 1, 3)]
    assert compared["pairs"].tolist()[1:] == [3, 3, 0]


def test_failed_and_stopped_work_is_shown_with_the_command_that_resumes_it(store):
    write_stars("stars.csv")
    cmsm("cv --data stars.csv --folds 3 --method ologreg --m 1 --jobs 1", 1)
    stopped = cmsm_json("cv --data stars.csv --folds 3 --repeats 2 --method constant --jobs 1")["run_id"]
    store.client.set_terminated(stopped, "KILLED")
    made = cmsm_json("report")
    assert (made["folds"], made["folds_failed"]) == (3, 3)
    assert "needs m of at least 2" in table("*-failed.csv")["Cause"].item()
    assert table("cross-validations.csv")["Compared"].tolist() == ["no", "yes"]

    (notice,) = [notice for notice in made["notices"] if "was stopped" in notice]
    assert cmsm_json(notice.split("Run: cmsm ")[1] + " --jobs 1")["run_id"] == stopped


def test_a_fold_whose_test_rows_an_earlier_model_had_seen_has_not_failed(store):
    cmsm("train --m 2 --max-iter 2 --folds 3 --out earlier.cmsm")
    ran = cmsm_json("cv --max-iter 2 --folds 3 --continue-from earlier.cmsm --jobs 1")
    assert cmsm_json("report")["folds_failed"] == ran["folds_failed"] == 0
    assert table("*3-folds-??????.csv")["test_mae"].item() == pytest.approx(ran["test_mae"])


def test_a_stopped_sweep_keeps_its_notice_until_its_own_command_has_run(store):
    write_stars("stars.csv")
    Path("mine.yaml").write_text("{data: stars.csv, method: [constant]}")
    stopped = cmsm_json("sweep mine.yaml --folds 3 --jobs 1")["run_id"]
    store.client.set_terminated(stopped, "KILLED")
    cmsm("sweep mine.yaml --folds 4 --jobs 1")
    notice = "The sweep mine was stopped, so results are missing. Run: cmsm sweep mine.yaml --folds 3"
    assert notice in cmsm_json("report")["notices"]
    cmsm("sweep mine.yaml --folds 3 --jobs 1")
    assert notice not in cmsm_json("report")["notices"]


def test_the_named_experiment_gets_a_report_of_its_own_runs(store, monkeypatch):
    cmsm("cv --folds 3 --method constant --jobs 1")
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "mine")
    assert "which the store lacks" in cmsm("report", 1).output
    cmsm("train --method constant")
    made = cmsm_json("report")
    assert (made["cross_validations"], made["single_runs"]) == (0, 1)
    assert store.client.get_experiment(store.client.get_run(made["run_id"]).info.experiment_id).name == "mine"


def test_parts_open_with_findings_on_searches_and_own_estimators_and_mark_demo_data(store):
    Path("my_estimator.py").write_text("from sklearn.dummy import DummyRegressor\ndef make(): return DummyRegressor()")
    cmsm("cv --folds 3 --method my_estimator:make --jobs 1")
    Path("my_estimator.py").unlink()
    cmsm("cv --folds 3 --method bow-ridge --jobs 1")
    cmsm("tune --study mine --trials 2 --folds 3 --max-iter 2 --jobs 1")
    made = cmsm_json("report")
    compared, searched = made["findings"]
    assert "(demo data): bow-ridge is the best of 2" in compared and "leads my_estimator:make" in compared
    assert searched.startswith("Searches: Study mine, on starter") and table("searches.csv")["Trials"].item() == 2
    page = Path(made["page"]).read_text("utf-8")
    assert page.count('</h2>\n<p class="finding">') == 2 and page.count("model-labelled demo") == 3


def test_a_request_that_release_0_1_cut_short_breaks_no_report(store):
    run_id = cmsm_json("cv --folds 3 --method constant --jobs 1")["run_id"]
    for tag in ("cmsm.asked", "cmsm.params"):
        store.client.set_tag(run_id, tag, '{"data": {"data": "\\u00e9')
    assert "constant has a test MAE" in cmsm_json("report")["findings"][0]


def test_a_rerun_with_newer_code_replaces_the_older_run(store):
    write_stars("stars.csv")
    command = "cv --data stars.csv --folds 3 --method constant --jobs 1"
    store.client.set_tag(cmsm_json(command)["run_id"], "cmsm.key", "of older code")
    newer, repeated = cmsm_json(command)["run_id"], cmsm_json(f"{command} --repeats 2")["run_id"]
    cmsm("report")
    labels = table("*3-folds-??????.csv").set_index("run_id")["label"].to_dict()
    assert labels == {newer: "constant", repeated: "constant (2 repeats)"}
    assert len(table("cross-validations.csv")) == 3


def test_groups_from_one_file_are_told_apart(store):
    write_stars("stars.csv")
    rows = pd.read_csv("stars.csv").assign(day=range(21), shop=[*"abcdefg"] * 3)
    for kept, flags in ((21, "--time-column day"), (21, "--group-column shop"), (21, ""), (20, "")):
        rows[:kept].to_csv("stars.csv", index=False)
        cmsm(f"cv --data stars.csv --split rows --folds 3 --method constant --jobs 1 {flags}")
    titles = {finding.partition(":")[0] for finding in cmsm_json("report")["findings"]}
    assert titles == {
        "stars.csv, split rows in order of day, 3 folds",
        "stars.csv, split rows grouped by shop, 3 folds",
        *(
            f"stars.csv, split rows, 3 folds, data digest {digest[:6]}"
            for digest in table("cross-validations.csv")["Data digest"][:2]
        ),
    }


def test_no_store_and_no_runs_say_what_to_run(new_store, tmp_path):
    assert "no tracking store" in cmsm("report", 1).output
    new_store(tmp_path / "store")
    assert "cmsm sweep paper" in cmsm("report", 1).output
    cmsm("train --method constant")
    assert cmsm_json("report")["single_runs"] == len(table("single-runs.csv")) == 1


@pytest.mark.parametrize("path", sorted(conf_folder("experiments").glob("*.yaml")), ids=lambda path: path.stem)
def test_the_packaged_experiments_are_valid(path):
    experiment = read_experiment(path.stem)
    assert experiment.description and len(experiment.plans) > 1


def test_the_papers_experiment_has_every_published_cell_at_the_papers_settings():
    plans = read_experiment("paper").plans
    assert {(plan.data.data, plan.settings.method, plan.settings.m) for plan in plans} >= RESULTS.keys()
    for plan in plans:
        settings = plan.settings
        assert plan.data.folds == 10
        if settings.method in ("gradual", "random-init"):
            expected = (0.01, 0.01, 200) if plan.data.data == "mpqa" else (0.1, 0.01, 50)
            assert (settings.learning_rate, settings.penalty, settings.max_iter) == expected
            if plan.data.split == "phrases":
                assert plan.repeats == (10 if settings.m == 200 else 5)
        if plan.grid == "table2":
            assert list(plan.probes) == list(PHRASE_SCORES["gradual"])


@pytest.mark.ci
def test_the_papers_tables_come_from_the_store_through_the_report_and_the_scripts(store, real_data, monkeypatch):
    cmsm("sweep paper --folds 3 --repeats 1 --max-iter 2 --m 3 --jobs 1")
    monkeypatch.delenv("CMSM_DATA")
    made = cmsm_json("report")
    assert made["folds"] == len(find_rows(store, "fold"))
    stems = {Path(name).name.split("-")[0] for name in made["files"]}
    assert stems >= {"table2", "table3", "figure1", "table4", "m50", "table5", "table6", "rivals"}
    assert table("table2-*.csv").set_index("method")["Paper's MAE"].dropna().to_dict() == {
        "gradual": 0.3126,
        "ologreg": 0.6375 / 2,
    }
    assert {notice.split("Run: ")[1] for notice in made["notices"]} == {"cmsm sweep rivals", "cmsm sweep readings"}

    monkeypatch.syspath_prepend(ANALYSIS)
    for script in ("paper_tables", "dimensions", "composition", "comparisons"):
        monkeypatch.setattr(sys, "argv", [script, "--out", script])
        with pytest.raises(SystemExit, match="0"):
            runpy.run_path(str(ANALYSIS / f"{script}.py"), run_name="__main__")
        written = list(Path(script, "tables").iterdir())
        assert written and all(path.read_bytes() == Path("report/tables", path.name).read_bytes() for path in written)
