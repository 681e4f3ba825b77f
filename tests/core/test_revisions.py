"""Which commit of a hub model is loaded. Each test has an empty cache, and fetches only a config."""

from pathlib import Path

import pytest
from huggingface_hub import constants, hf_hub_download

from agentsf.core import pretrained
from agentsf.core.pretrained import REVISIONS, hub_revision, load_pretrained

NAME, OTHER = "openai-community/gpt2", "0" * 40


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    return tmp_path / "hub" / "models--openai-community--gpt2"


def loaded():
    return Path(load_pretrained(lambda name, **where: hf_hub_download(name, "config.json", **where), NAME)).parent.name


def offline(monkeypatch):
    monkeypatch.setattr(pretrained, "_revision_to_download", lambda _: pytest.fail("it used the network"))


def other_main(cache):
    for name, text in {"refs/main": OTHER, f"snapshots/{OTHER}/config.json": "{}"}.items():
        (cache / name).parent.mkdir(parents=True, exist_ok=True)
        (cache / name).write_text(text)


def test_the_pinned_commit_is_downloaded_and_outlasts_a_later_main(cache, monkeypatch):
    assert loaded() == REVISIONS[NAME]
    assert not (cache / "refs" / "main").exists()
    other_main(cache)
    offline(monkeypatch)
    assert loaded() == hub_revision(NAME) == REVISIONS[NAME]


def test_what_an_earlier_release_downloaded_is_still_used(cache, monkeypatch):
    other_main(cache)
    offline(monkeypatch)
    assert loaded() == hub_revision(NAME) == OTHER


def test_a_hub_without_the_commit_gives_its_latest_with_a_warning(cache, monkeypatch, caplog):
    monkeypatch.setitem(REVISIONS, NAME, "1" * 40)
    assert loaded() == (cache / "refs" / "main").read_text()
    assert "lacks the tested commit" in caplog.text
