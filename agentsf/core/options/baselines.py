"""Which form of each prompt baseline runs."""

from dataclasses import dataclass

from agentsf.core.errors import InputError, unknown_name
from agentsf.core.options.base import Options, option

# The default comes first.
BASELINES = {
    "llmtime": ("full", "plain"),
    "time-llm": ("prefix",),
    "promptcast": ("sentence",),
    "patchinstruct": ("pairs", "patches"),
    "flairr-ts": ("full", "retrieval"),
}
PATCH_EXTRAS = ("neighbours", "decompose")


@dataclass(frozen=True, kw_only=True)
class BaselineOptions(Options):
    variant: tuple[str, ...] = option(
        (),
        "Other forms of the prompt baselines: plain (llmtime); patches, neighbours, decompose (patchinstruct); "
        "retrieval (flairr-ts).",
        metavar="A,B",
    )
    unit: str | None = option(None, "The target's unit, for promptcast's sentence.", metavar="TEXT")

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "variant", tuple(str(name).lower() for name in self.variant))
        known = dict.fromkeys(name for names in (*BASELINES.values(), PATCH_EXTRAS) for name in names)
        for name in self.variant:
            if name not in known:
                raise unknown_name("--variant", name, known)
        if "pairs" in self.variant and self.form_of("patchinstruct") != "pairs":
            raise InputError(
                "--variant pairs goes with none of patches, neighbours and decompose. Leave it out, or compare "
                "them with: agentsf ablate baselines"
            )

    def form_of(self, method: str) -> str:
        default, *others = BASELINES[method]
        if method == "patchinstruct" and self.patch_extras:
            return "patches"
        return next((name for name in others if name in self.variant), default)

    @property
    def patch_extras(self) -> tuple[str, ...]:
        return tuple(name for name in PATCH_EXTRAS if name in self.variant)

    def label_of(self, method: str) -> str:
        """The variant as results name it. It is empty for a method that is no prompt baseline."""
        if method not in BASELINES:
            return ""
        if method == "time-llm":  # the original is a trained network, which this must not pass for
            return "prompt only"
        return " + ".join([self.form_of(method), *(self.patch_extras if method == "patchinstruct" else ())])
