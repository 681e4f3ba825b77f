"""Which form of each prompt method runs."""

from agentsf.core.errors import InputError, unknown_name
from agentsf.core.method_table import METHODS, methods_where
from agentsf.core.options.base import Many, Options, group, option

_VARIED = methods_where(lambda spec: spec.forms or spec.extras)
_OTHER_FORMS = "; ".join(
    f"{', '.join(others)} ({name})" for name, spec in _VARIED.items() if (others := spec.forms[1:] + spec.extras)
)


@group
class BaselineOptions(Options):
    """The options of the prompt baselines."""

    variant: Many[str] = option((), f"Other forms of the prompt methods: {_OTHER_FORMS}.", metavar="A,B")
    unit: str | None = option(None, "The target's unit, for promptcast's sentence.", metavar="TEXT")

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "variant", tuple(str(name).lower() for name in self.variant))
        known = dict.fromkeys(name for spec in _VARIED.values() for name in spec.forms + spec.extras)
        for name in self.variant:
            if name not in known:
                raise unknown_name("--variant", name, known)
        for method, spec in _VARIED.items():
            if spec.extras and spec.forms and spec.forms[0] in self.variant and self.form_of(method) != spec.forms[0]:
                *others, last = spec.forms[1:] + spec.extras
                raise InputError(
                    f"--variant {spec.forms[0]} goes with none of {', '.join(others)} and {last}. Leave it out, or "
                    "compare them with: agentsf ablate baselines"
                )

    def form_of(self, method: str) -> str:
        default, *others = METHODS[method].forms
        return (
            others[-1] if self.extras_of(method) else next((form for form in others if form in self.variant), default)
        )

    def extras_of(self, method: str) -> tuple[str, ...]:
        return tuple(name for name in METHODS[method].extras if name in self.variant)

    def label_of(self, method: str) -> str:
        """The variant as results name it. It is empty for a method that has one form and no change to it."""
        if method not in _VARIED:
            return ""
        forms = [self.form_of(method)] if METHODS[method].forms else []
        return METHODS[method].label or " + ".join([*forms, *self.extras_of(method)])
