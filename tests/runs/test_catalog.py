import json

import pytest

from agentsf.core.errors import InputError
from agentsf.runs.catalog import Catalog
from agentsf.runs.store import start_run
from tests.support.stored_runs import waiting_job


def stored(**facts):
    with start_run("evaluate", **facts) as run:
        return run.folder


def test_a_run_is_running_while_its_process_lives_and_interrupted_once_killed():
    with waiting_job() as job:
        run = Catalog().get(job.run_id)
        assert run.summary().status == "running"
        job.kill()
        job.wait()

    assert run.summary().status == run.facts()["status"] == "interrupted"


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (None, "run.json is missing"),
        ("", "cannot be read"),
        ('{"format": 1, "status": "fini', "cannot be read"),
        ("[1]", "cannot be read"),
        ('{"format": 1, "command": "x", "status": "finished", "started": "noon"}', "cannot be read"),
        ('{"format": 1, "command": "x", "status": "finished", "started": 1, "datasets": 3}', "cannot be read"),
        (json.dumps({"format": 99}), "format 99"),
    ],
)
def test_a_damaged_run_is_marked_and_hides_no_other(content, why):
    good, bad = stored(), stored()
    (bad / "run.json").unlink()
    if content is not None:
        (bad / "run.json").write_text(content)

    found = {one.id: one for one in Catalog().summaries()}

    assert (found[good.name].status, found[bad.name].status) == ("finished", "damaged")
    assert why in found[bad.name].error
    assert Catalog().get(bad.name).facts()["status"] == "damaged"


def test_a_run_is_found_by_latest_or_by_part_of_its_id():
    first, second = stored(), stored()
    catalog = Catalog()

    assert catalog.find("latest").folder == second
    assert catalog.find(first.name[-6:]).folder == first
    with pytest.raises(InputError, match="fits several runs"):
        catalog.find(first.name[:4])
    for name in ("", "..", "../runs", "nothing"):
        with pytest.raises(InputError, match="no run"):
            catalog.find(name)
