import pytest

import agentsf
from tests.support.llm_server import scripted_llm
from tests.support.ragpot_llm import playing
from tests.support.series import frame, seasonal


def forecast_with(tmp_path, server, name, text):
    (file := tmp_path / "mine" / name).parent.mkdir(parents=True)
    file.write_text(text)
    agentsf.forecast(frame(seasonal(60)), 2, method="ragpot", templates=tmp_path / "mine", **server.options)


def test_a_users_template_replaces_ours(tmp_path):
    with scripted_llm(playing()) as server:
        forecast_with(tmp_path, server, "forecaster/system.jinja", "My own words. {{ horizon }} {{ lessons }}")
    assert server.prompts[-1].startswith("My own words. 2")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("forecaster/user.jinja", "Guess.", "lacks the field 'context'"),
        ("refiner/user.jinja", "{{ lessons }} {{ trooth }}", "Did you mean 'truth'"),
        ("forecaster/user.jinja", "{{ context }}\n{% if %}", "line 2"),
        ("forcaster/user.jinja", "{{ context }}", "Did you mean 'forecaster/user.jinja'"),
        ("notes.txt", "", "holds no .jinja file"),
    ],
)
def test_a_bad_template_is_refused_before_any_call(tmp_path, name, text, message):
    with scripted_llm(playing()) as server, pytest.raises(agentsf.InputError, match=message):
        forecast_with(tmp_path, server, name, text)
    assert not server.prompts
