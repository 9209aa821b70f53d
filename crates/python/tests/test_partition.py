import collections
import json
import pickle
import subprocess
import sys

import orcsieve
import polars as pl
import pyarrow as pa
import pytest
from tables import FLOWS


def test_a_plan_is_the_commands_whatever_the_rows_come_as(flows, tmp_path):
    command = ["plan", FLOWS, "--by", "protocol", "--tasks", "8", "--json", "--output", tmp_path / "plan"]
    printed = json.loads(subprocess.check_output([sys.executable, "-m", "orcsieve", *command]))
    for data in (
        FLOWS,
        orcsieve.scan(FLOWS),
        orcsieve.scan(FLOWS, columns="protocol"),
        flows,
        pl.DataFrame(flows),
    ):
        assert orcsieve.plan(data, "protocol", tasks=8).describe() == printed
    assert orcsieve.Plan.from_bytes((tmp_path / "plan").read_bytes()).describe() == printed


def test_workers_summaries_make_a_plan_that_balances_their_rows(flows):
    parts = [flows.slice(start, 5000) for start in range(0, 20_000, 5000)]
    summaries = [pickle.loads(pickle.dumps(orcsieve.summarize(part, ["protocol"]))) for part in parts]
    summary = orcsieve.Summary.merge(summaries)
    plan = pickle.loads(pickle.dumps(summary.plan(target_weight=2500)))
    assert (summary.weight, plan.tasks, sum(plan.task_weights)) == (20_000, 8, 20_000)

    tasks = plan.route(flows)
    assert tasks.tolist() == pa.array(tasks).to_pylist() == pl.Series(tasks).to_list()
    assert tasks.tolist() == [task for part in parts for task in plan.route(pl.DataFrame(part)).tolist()]
    assert tasks.tolist() != plan.route(flows, source=1).tolist()
    assert max(collections.Counter(tasks.tolist()).values()) < 1.1 * 2500
    assert len(set(zip(flows["protocol"].to_pylist(), tasks.tolist(), strict=True))) == plan.files


def test_a_scans_filter_and_limit_count():
    assert orcsieve.summarize(orcsieve.scan(FLOWS, where="record_id < 70"), "port").weight == 70
    assert orcsieve.summarize(orcsieve.scan(FLOWS, limit=9), "port").weight == 9


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: orcsieve.plan(FLOWS, "absent", tasks=2), ValueError),
        (lambda: orcsieve.plan(FLOWS, "port", tasks=0), ValueError),
        (lambda: orcsieve.plan(FLOWS, "port", tasks=2, weight="pounds"), ValueError),
        (lambda: orcsieve.plan(FLOWS, "port", tasks=2).route(pa.table({"port": ["22"]})), ValueError),
        (lambda: orcsieve.summarize(FLOWS, "port").plan(), ValueError),
        (lambda: orcsieve.Summary.merge([]), ValueError),
        (lambda: orcsieve.Plan.from_bytes(b"no plan"), orcsieve.CorruptError),
    ],
)
def test_bad_input_is_refused(call, error):
    with pytest.raises(error):
        call()
