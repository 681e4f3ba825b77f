"""From a model's name to where it runs, what it costs and which key it needs. Nothing heavy loads here."""

import os
import re
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from agentsf.core.errors import SetupError
from agentsf.core.host import switches
from agentsf.core.pretrained import file_stamps, hub_revision, load_pretrained
from agentsf.core.storage import digest
from agentsf.core.wording import did_you_mean
from agentsf.llm.prices import FREE, Listing, Price, find_listing, listed_price, listings
from agentsf.llm.reasoning import listed_efforts, nearest_effort, ollama_efforts

STAND_IN = "HuggingFaceTB/SmolLM2-135M-Instruct"
SERVER_KEY = "AGENTSF_LLM_KEY"
LOCAL_REMEDY = "Or name a folder that holds it: --llm local/FOLDER."
OLLAMA = ("ollama", "ollama_chat")

_NOTICE = timedelta(days=90)  # of a model's retirement
_SMALL_SIZE = re.compile(r"(?<![\d.])(\d{1,3}m|0\.\d+b)\b|gpt2$", re.IGNORECASE)
_SECRET_NAME = re.compile(r"(_KEY|_TOKEN|_SECRET)$")


def is_local(name: str) -> bool:
    return name == "local" or name.startswith("local/")


@dataclass(frozen=True)
class LocalModel:
    """A causal model that runs in this process."""

    source: str  # a hub name or a folder
    identity: str
    price = FREE
    effort = None  # a grammar leaves it no room to think

    @classmethod
    def named(cls, name: str) -> "LocalModel":
        source = name.partition("/")[2] or STAND_IN
        source = str(Path(source).expanduser()) if source.startswith("~") else source
        stamps = file_stamps(source)
        identity = f"{Path(source).resolve()}#{digest(stamps)[:12]}" if stamps else source
        return cls(source, f"local/{identity}")

    @property
    def name(self) -> str:
        return f"local/{self.source}"

    @property
    def version(self) -> str:
        """With the revision that is on disk, for a hub model."""
        return f"{self.source}@{commit[:12]}" if (commit := hub_revision(self.source)) else self.source

    @property
    def stand_in(self) -> bool:
        """Under a billion parameters or so: by a folder's size, or by what a hub name says."""
        if stamps := file_stamps(self.source):
            return sum(size for _, size, _ in stamps) < 2e9
        return bool(_SMALL_SIZE.search(self.source))

    def check(self) -> None:
        if Path(self.source, "config.json").is_file():
            return
        if Path(self.source).is_dir() or self.source.startswith(("/", ".")):
            raise SetupError(
                f"Cannot load the model {self.source}: there is no config.json there. "
                "Name a folder that holds a whole model, as `save_pretrained` writes it."
            )
        from huggingface_hub import hf_hub_download

        load_pretrained(
            lambda name, **where: hf_hub_download(name, "config.json", **where),
            self.source,
            remedy=LOCAL_REMEDY,
        )


@dataclass(frozen=True)
class RemoteModel:
    """A model behind a provider's API, or on the OpenAI-style server at `url`."""

    name: str
    url: str | None = None
    given_price: Price | None = None
    reasoning: str | None = None  # as the user asked
    stand_in = False

    @cached_property
    def listing(self) -> Listing:
        return find_listing(self.name)

    @property
    def provider(self) -> str:
        """litellm's name for the provider; empty on the user's own server, or if the name gives none."""
        if self.url:
            return ""
        prefix, slash, _ = self.name.partition("/")
        return prefix if slash else self.listing.get("litellm_provider", "")

    @property
    def price(self) -> Price | None:
        return self.given_price or (FREE if self.provider in OLLAMA else listed_price(self.listing))

    @cached_property
    def effort(self) -> str | None:
        """The reasoning effort to ask for. A model that nothing is known of is sent only what the user asked."""
        if self.provider in OLLAMA:
            return nearest_effort(self.reasoning, ollama_efforts(self.name))
        if self.listing.get("supports_reasoning"):
            return nearest_effort(self.reasoning, listed_efforts(self.name, self.listing))
        return None if self.listing else self.reasoning

    @property
    def thinks(self) -> bool:
        return self.effort not in (None, "none")

    @property
    def notices(self) -> list[str]:
        """What the user should know before the first call."""
        notices = []
        retired = self.listing.get("deprecation_date")
        if retired and retired <= str(date.today() + _NOTICE):
            successor = f" Its successor is {name}." if (name := self.listing.get("successor_model")) else ""
            tense = "retired" if retired <= str(date.today()) else "retires"
            notices.append(f"The provider of {self.name} {tense} it on {retired}.{successor}")
        if self.reasoning and self.reasoning != (self.effort or "none"):
            nearest = f"The nearest is {self.effort}" if self.effort else "It does not reason"
            notices.append(f"{self.name} has no --reasoning {self.reasoning}. {nearest}.")
        return notices

    @property
    def server(self) -> str:
        """Where calls go, if not to the provider's usual address."""
        base = self.url or _setting(f"{self._prefix}_API_BASE") or _setting(f"{self._prefix}_BASE_URL")
        return base.rstrip("/")

    @cached_property
    def identity(self) -> str:
        return redact(f"{self.name} at {self.server}") if self.server else self.name

    @property
    def key_name(self) -> str:
        return SERVER_KEY if self.url else f"{self._prefix}_API_KEY"

    @property
    def key(self) -> str:
        return _setting(self.key_name)

    @property
    def _prefix(self) -> str:
        return "OLLAMA" if self.provider in OLLAMA else self.provider.upper()

    def check(self) -> None:
        if not (self.key.isascii() and self.key.isprintable()):
            raise SetupError(f"{self.key_name} holds a character that no key has. Copy the key again.")
        if self.url:
            _check_url(self.url)
        elif not self.provider:
            hint = did_you_mean(self.name, [*listings(), "local"], likeness=0.75)
            raise SetupError(
                f"Unknown model {self.name!r}.{hint} "
                f"Name its provider (openai/{self.name}, ollama_chat/{self.name}), "
                "give its server with --llm-url, or use --llm local."
            )
        elif not self.key and self.provider not in OLLAMA:
            missing = [self.key_name] if self.provider == "openai" else self._settings_that_litellm_misses()
            if missing:
                raise SetupError(f"{self.name} needs a key. Set {', '.join(missing)}, or use --llm local.")

    def _settings_that_litellm_misses(self) -> list[str]:
        litellm = import_litellm()
        try:
            litellm.get_llm_provider(self.name)
        except litellm.BadRequestError:
            raise SetupError(
                f"Unknown provider {self.provider!r} in {self.name!r}. Use a litellm name, such as "
                f"deepseek/deepseek-flash, or local/{self.name} for a Hugging Face model."
            ) from None
        missing = litellm.validate_environment(self.name)["missing_keys"]
        # litellm counts a variable that is set but empty as a key.
        return missing or ([self.key_name] if self.key_name in os.environ else [])


def import_litellm() -> Any:
    with switches():
        import litellm

    litellm.suppress_debug_info = True  # its banner goes to standard output
    litellm.disable_hf_tokenizer_download = True
    return litellm


def redact(text: str) -> str:
    """Hide every key in the environment, and any password in an address."""
    for name in os.environ:
        # Shorter values are placeholders, such as "none", that would match ordinary words.
        if _SECRET_NAME.search(name) and len(secret := _setting(name)) >= 8:
            text = text.replace(secret, "[key]")
    return re.sub(r"(?<=://)[^/\s@]+@", "[key]@", text)


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip()


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if "@" in url or "?" in url:
        raise SetupError(f"--llm-url takes an address with no password or query. Put the key in {SERVER_KEY}.")
    if not sound:
        raise SetupError(f"--llm-url takes an address such as http://localhost:8000/v1, not {url!r}.")
