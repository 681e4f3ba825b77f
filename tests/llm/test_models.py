import pytest

from agentsf.core.errors import InputError, SetupError
from agentsf.llm.models import STAND_IN
from tests.llm.helpers import client_of


def test_a_key_in_the_environment_does_not_choose_a_model(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up-for-this-test")
    client = client_of()
    assert (client.named, client.model, client.stand_in) == (False, f"local/{STAND_IN}", True)
    assert not client.with_model(client.model).named
    assert client.cost_of(1000, 100) == 0


def test_the_option_wins_over_the_variable(monkeypatch):
    monkeypatch.setenv("AGENTSF_LLM", "local/Qwen/Qwen3-8B")
    assert (client_of().named, client_of().stand_in) == (True, False)
    client = client_of(llm="gpt-4.1-mini, local")
    assert (client.model, client.names) == ("gpt-4.1-mini", ("gpt-4.1-mini", "local"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"llm": "gpt-4.1-minni"}, "Did you mean 'gpt-4.1-mini'"),
        ({"llm": "nosuch/model"}, "Unknown provider 'nosuch'"),
        ({"llm": "gpt-4.1-mini"}, "Set OPENAI_API_KEY"),
        ({"llm": "deepseek/deepseek-flash"}, "Set DEEPSEEK_API_KEY"),
        ({"llm": "claude-sonnet-4-5"}, "Set ANTHROPIC_API_KEY"),
        ({"llm_url": "http://127.0.0.1:1/v1"}, "--llm-url needs --llm"),
        ({"llm": "m", "llm_url": "localhost:1"}, "such as http://"),
        ({"llm": "m", "llm_url": "http://me:secret@127.0.0.1:1"}, "no password"),
        ({"llm": "local/./no-such-folder"}, "no-such-folder: there is no config.json"),
    ],
)
def test_a_bad_choice_is_named_before_any_call(options, message, capfd):
    with pytest.raises(SetupError, match=message):
        client_of(**options).check()
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize("price", ["1", "1,2,3", "a,b", "-1,2", "inf,1"])
def test_a_bad_price_is_refused(price):
    with pytest.raises(InputError, match="--price"):
        client_of(price=price)


def test_a_retired_model_is_named_once_with_its_successor(caplog):
    client = client_of(llm="deepseek/deepseek-reasoner,gpt-6-luna")
    for name in client.names * 2:
        client.with_model(name).give_notices()
    [notice] = caplog.messages
    assert "2026-07-24" in notice and "successor is deepseek/" in notice


@pytest.mark.parametrize(("llm", "said"), [("gpt-6-astra", "nearest is low"), ("gpt-4.1-mini", "does not reason")])
def test_an_effort_that_a_model_lacks_is_named(caplog, llm, said):
    client_of(llm=llm, reasoning="none" if "astra" in llm else "high").give_notices()
    assert said in caplog.text
