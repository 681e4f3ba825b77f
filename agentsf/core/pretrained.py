"""Loading a pretrained model, by its hub name or from a folder."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from agentsf.core.errors import SetupError

T = TypeVar("T")


def load_pretrained(load: Callable[..., T], name: str, *, remedy: str = "") -> T:
    """Call `load(name, local_files_only=...)`, using the network only if the files are not here yet.

    `remedy` is a sentence on how to name a folder in place of the download.
    """
    try:
        try:
            return load(name, local_files_only=True)
        except Exception:
            if Path(name).is_dir():
                raise
        return load(name, local_files_only=False)
    except Exception as error:  # the hub, safetensors and tokenizers share no base class
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        way_out = (
            "The folder must hold a whole model, as `save_pretrained` writes it."
            if Path(name).is_dir()
            else f"Check the name and the network, or run `hf download {name}` on another machine "
            f"and copy its Hugging Face cache (HF_HOME) here. {remedy}"
        )
        raise SetupError(f"Cannot load the model {name}: {cause}. {way_out}".strip()) from None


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
