import pytest

import agentsf
from tests.support.series import frame, seasonal

DATA = frame(seasonal(100))


def test_a_checkpoint_that_the_default_method_would_ignore_is_refused(tmp_path):
    with pytest.raises(agentsf.InputError, match=r"--checkpoint has no effect here\. It is for: ictsp, timefk"):
        agentsf.forecast(DATA, 4, checkpoint=tmp_path)


@pytest.mark.parametrize(
    ("options", "user"),
    [
        ({"tools": "naive"}, {"methods": "hybrid"}),
        ({"max_steps": 5}, {"methods": "hybrid", "tools": "ictsp"}),
        ({"top_k": 1}, {"methods": "hybrid", "llm": "gpt-4.1-mini"}),
        ({"llm": "gpt-4.1-mini"}, {"methods": "ragpot"}),
        ({"unit": "kg"}, {"methods": "promptcast", "llm": "gpt-4.1-mini"}),
    ],
    ids=str,
)
def test_an_option_is_reported_only_if_no_method_uses_it(options, user, caplog):
    agentsf.evaluate(DATA, 4, dry_run=True, **options, **user)
    assert "has no effect" not in caplog.text
    agentsf.evaluate(DATA, 4, dry_run=True, methods="analog", **options)
    assert "has no effect" in caplog.text
