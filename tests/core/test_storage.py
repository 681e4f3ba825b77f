import os
import stat
import sys

import pytest

from agentsf.core.storage import digest, home, prune


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_other_accounts_cannot_open_what_is_stored(isolated_home):
    isolated_home.mkdir(0o755)
    run = home("runs", "one")
    assert {stat.S_IMODE(folder.stat().st_mode) for folder in (run, run.parent)} == {0o700}


def test_pruning_keeps_the_latest_that_fit_and_anything_that_it_did_not_name():
    cache = home("cache")
    files = [cache / f"{digest(0)}.bin", cache / f"tool-{digest(1)}/a", cache / f"{digest(2)}.bin", cache / "mine/a"]
    for age, file in enumerate(files):
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(bytes(100))
        os.utime(file if file.parent == cache else file.parent, (100 - age, 100 - age))
    prune(cache, 250)
    assert [file.exists() for file in files] == [True, True, False, True]
    prune(cache, 100)
    assert [file.exists() for file in files] == [True, False, False, True]
