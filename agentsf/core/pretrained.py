"""Loading a pretrained model, by its hub name or from a folder."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from agentsf.core.devices import is_out_of_memory, out_of_memory
from agentsf.core.errors import AgentsfError, SetupError

T = TypeVar("T")

log = logging.getLogger(__name__)

# The default models' tested commits. Stored embeddings are keyed by name alone, so raise their FORMAT with GPT-2's.
REVISIONS = {
    "amazon/chronos-2": "915ec4364a8c2ad819c5cbfaf17fb092943969b0",
    "amazon/chronos-bolt-small": "a910a04544e1ca518777f0ebc30f0ca2a0ea08bb",
    "google/timesfm-2.5-200m-transformers": "5a9806b9b291fad9233b5249d88263f1846304d3",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    "openai-community/gpt2": "607a30d783dfa663caf39e06633721c8d4cfcd7e",
}

_TOKENIZER_FILES = ["tokenizer*", "vocab*", "merges.txt", "spiece.model", "*_tokens*.json", "chat_template*"]
_FEWEST_TOKENS = 100  # one that was made from no files has only its special tokens


def load_pretrained(load: Callable[..., T], name: str, *, remedy: str = "") -> T:
    """Call `load(name, local_files_only=..., revision=...)`, using the network only if the files are not here yet.

    `remedy` is a sentence on how to name a folder in place of the download.
    """
    try:
        for revision in _usable_revisions(name):
            try:
                return load(name, local_files_only=True, revision=revision)
            except Exception as error:
                if Path(name).is_dir() or is_out_of_memory(error) or isinstance(error, AgentsfError):
                    raise
        return load(name, local_files_only=False, revision=_revision_to_download(name))
    except AgentsfError:
        raise
    except Exception as error:  # the hub, safetensors and tokenizers share no base class
        if is_out_of_memory(error):
            raise out_of_memory(name) from None
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        way_out = (
            "The folder must hold a whole model, as `save_pretrained` writes it."
            if Path(name).is_dir()
            else f"Check the name and the network, or run `hf download {name} --revision {_usable_revisions(name)[0]}` "
            f"on another machine and copy its Hugging Face cache (HF_HOME) here. {remedy}"
        )
        raise SetupError(f"Cannot load the model {name}: {cause}. {way_out}".strip()) from None


def load_tokenizer(name: str, *, remedy: str = "") -> Any:
    """A model's other files raise an error when they are missing, but transformers makes do without a tokenizer's."""
    from huggingface_hub import snapshot_download
    from transformers import AutoTokenizer

    def load(name: str, **where: Any) -> Any:
        if not Path(name).is_dir():  # it keeps the hub's list of files, and so knows a download that was cut off
            snapshot_download(name, allow_patterns=_TOKENIZER_FILES, **where)
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False, **where)
        if len(tokenizer) < _FEWEST_TOKENS:
            raise FileNotFoundError("its tokenizer's files are missing")
        return tokenizer

    return load_pretrained(load, name, remedy=remedy)


def hub_revision(name: str) -> str:
    """The commit of a hub model that is on disk. Empty for a folder, or before the download."""
    if Path(name).is_dir():
        return ""
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # it is no hub name
        for revision in _usable_revisions(name):
            if isinstance(config := try_to_load_from_cache(name, "config.json", revision=revision), str):
                return Path(config).parent.name
    return ""


def _usable_revisions(name: str) -> list[str]:
    """The best first. A copy of `main` on disk serves too: stored answers came from it, and it works offline."""
    return [REVISIONS[name], "main"] if name in REVISIONS else ["main"]


def _revision_to_download(name: str) -> str:
    """Raises at once if there is no network, where a download would first retry for 25 s."""
    from huggingface_hub import constants, get_session

    revision = _usable_revisions(name)[0]
    reply = get_session().head(
        f"{constants.ENDPOINT}/{name}/resolve/{revision}/config.json", timeout=10, follow_redirects=False
    )
    if name in REVISIONS and reply.status_code == 404:  # as from a mirror that keeps only the latest commit
        log.warning("The hub lacks the tested commit of %s, so its latest is used. Results may differ.", name)
        return "main"
    return revision


def file_stamps(folder: str) -> list[tuple[str, int, int]]:
    """Each file's name, size and date, since a folder's model can be replaced. A hub name has none."""
    files = sorted(file for file in Path(folder).glob("*") if file.is_file())
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Without its loading bar, which breaks into ours, or its list of the weights that were left out."""
    from transformers.utils import logging as theirs

    verbosity, hook = theirs.get_verbosity(), theirs.set_tqdm_hook(_hidden_bar)
    theirs.set_verbosity_error()
    try:
        yield
    finally:
        theirs.set_verbosity(verbosity)
        theirs.set_tqdm_hook(hook)


def _hidden_bar(make: Callable[..., T], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> T:
    return make(*arguments, **keywords | {"disable": True})
