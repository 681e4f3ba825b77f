"""Loading a pretrained model, by its hub name or from a folder."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from agentsf.core.devices import is_out_of_memory, out_of_memory
from agentsf.core.errors import SetupError

T = TypeVar("T")

_TOKENIZER_FILES = ["tokenizer*", "vocab*", "merges.txt", "spiece.model", "*_tokens*.json", "chat_template*"]
_FEWEST_TOKENS = 100  # one that was made from no files has only its special tokens


def load_pretrained(load: Callable[..., T], name: str, *, remedy: str = "") -> T:
    """Call `load(name, local_files_only=...)`, using the network only if the files are not here yet.

    `remedy` is a sentence on how to name a folder in place of the download.
    """
    try:
        try:
            return load(name, local_files_only=True)
        except Exception as error:
            if Path(name).is_dir() or is_out_of_memory(error):
                raise
        _reach_hub()
        return load(name, local_files_only=False)
    except Exception as error:  # the hub, safetensors and tokenizers share no base class
        if is_out_of_memory(error):
            raise out_of_memory(name) from None
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        way_out = (
            "The folder must hold a whole model, as `save_pretrained` writes it."
            if Path(name).is_dir()
            else f"Check the name and the network, or run `hf download {name}` on another machine "
            f"and copy its Hugging Face cache (HF_HOME) here. {remedy}"
        )
        raise SetupError(f"Cannot load the model {name}: {cause}. {way_out}".strip()) from None


def load_tokenizer(name: str, *, remedy: str = "") -> Any:
    """A model's other files raise an error when they are missing, but transformers makes do without a tokenizer's."""
    from huggingface_hub import snapshot_download
    from transformers import AutoTokenizer

    def load(name: str, *, local_files_only: bool) -> Any:
        if not Path(name).is_dir():  # it keeps the hub's list of files, and so knows a download that was cut off
            snapshot_download(name, allow_patterns=_TOKENIZER_FILES, local_files_only=local_files_only)
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False, local_files_only=local_files_only)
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
        if isinstance(config := try_to_load_from_cache(name, "config.json"), str):
            return Path(config).parent.name
    return ""


def _reach_hub() -> None:
    """Raises at once if there is no network, where a download would first retry for 25 s."""
    from huggingface_hub import constants, get_session

    get_session().head(constants.ENDPOINT, timeout=10, follow_redirects=False)


def file_stamps(folder: str) -> list[tuple[str, int, int]]:
    """Each file's name, size and date, since a folder's model can be replaced. A hub name has none."""
    files = sorted(file for file in Path(folder).glob("*") if file.is_file())
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Without its loading bar, which breaks into ours, or its list of the weights that were left out."""
    from transformers.utils import logging

    verbosity, hook = logging.get_verbosity(), logging.set_tqdm_hook(_hidden_bar)
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)


def _hidden_bar(make: Callable[..., T], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> T:
    return make(*arguments, **keywords | {"disable": True})
