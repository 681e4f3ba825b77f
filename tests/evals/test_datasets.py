import gzip
import hashlib
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

import agentsf
from agentsf.evals import datasets
from tests.support.series import needs_benchmarks

CONTENT = b"date,x,OT\n2020-01-01,1,5\n2020-01-02,2,-9999\n2020-01-03,3,7\n"

# Naive's MSE at each horizon, its mean MSE and MAE, and its mean MSE under --scale context.
CHECK_VALUES = {
    "ETTh1": [0.0435, 0.0594, 0.0784, 0.1542, 0.2588, 0.3603, 0.1591, 0.2751, 0.9117],
    "ETTh2": [0.0161, 0.0326, 0.1026, 0.3363, 0.5909, 0.6160, 0.2824, 0.3206, 1.1617],
    "ETTm1": [0.0055, 0.0100, 0.0215, 0.0355, 0.0592, 0.1185, 0.0417, 0.1238, 0.7401],
    "ETTm2": [0.0019, 0.0050, 0.0146, 0.0417, 0.1146, 0.3042, 0.0803, 0.1480, 0.4532],
    "weather": [0.0028, 0.0063, 0.0117, 0.0241, 0.0528, 0.0964, 0.0323, 0.0807, 0.6104],
    "exchange": [0.0208, 0.0326, 0.0460, 0.0804, 0.1304, 0.2276, 0.0896, 0.1891, 0.6207],
}


@needs_benchmarks
@pytest.mark.parametrize("name", CHECK_VALUES)
def test_naive_reproduces_the_check_values(name):
    train = agentsf.evaluate(name.upper(), methods="naive")
    context = agentsf.evaluate(name, methods="naive", scale="context")
    scores = [*train["mse"], train["mse"].mean(), train["mae"].mean(), context["mse"].mean()]
    assert np.round(scores, 4).tolist() == CHECK_VALUES[name]


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The file that a loopback server offers as `weather`. It does not exist until a test writes it."""
    file = tmp_path / "site" / "weather" / "weather.csv"
    file.parent.mkdir(parents=True)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site"))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    weather = replace(datasets.DATASETS["weather"], sha256=hashlib.sha256(CONTENT).hexdigest())
    monkeypatch.setitem(datasets.DATASETS, "weather", weather)
    monkeypatch.setattr(datasets, "DOWNLOAD_ROOT", f"http://127.0.0.1:{server.server_port}/")
    monkeypatch.delenv("AGENTSF_DATA_DIR", raising=False)
    yield file
    server.shutdown()
    server.server_close()


def test_a_dataset_downloads_once(served):
    served.write_bytes(CONTENT)
    datasets.load_dataset("weather")
    served.unlink()
    np.testing.assert_array_equal(datasets.load_dataset("weather").series[0].values, [5, np.nan, 7])


@pytest.mark.parametrize(("content", "fault"), [(None, "answered 404"), (CONTENT[:-4], "damaged")])
def test_a_failed_download_says_how_to_supply_the_file_and_keeps_nothing(served, isolated_home, content, fault):
    if content:
        served.write_bytes(content)
    with pytest.raises(agentsf.SetupError, match=f"{fault}.*weather/weather.csv.*AGENTSF_DATA_DIR"):
        datasets.load_dataset("weather")
    assert not list(isolated_home.glob("datasets/*"))


def test_the_data_folder_comes_first_and_is_checked(served, tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTSF_DATA_DIR", str(tmp_path))
    (tmp_path / "weather.csv.gz").write_bytes(gzip.compress(CONTENT))
    assert datasets.load_dataset("weather").series[0].past["x"].tolist() == [1, 2, 3]
    for damaged, fault in [(gzip.compress(CONTENT + b"\n"), "checksum"), (gzip.compress(CONTENT)[:-9], "Cannot read")]:
        (tmp_path / "weather.csv.gz").write_bytes(damaged)
        with pytest.raises(agentsf.SetupError, match=fault):
            datasets.load_dataset("weather")
