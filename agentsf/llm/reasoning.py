"""How hard a model is asked to think, and how many tokens that is taken to need."""

from agentsf.llm.prices import Listing

ROOM = 16_000  # tokens that a reply may think for
# For estimates. They are assumptions, since a model decides for itself how long it thinks.
USUAL_TOKENS = {"none": 0, "minimal": 500, "low": 2000, "medium": 4000, "high": 8000}

_EFFORTS = list(USUAL_TOKENS)


def listed_efforts(name: str, listing: Listing) -> list[str]:
    """Those that a reasoning model takes, least first."""
    if levels := listing.get("reasoning_effort_levels"):
        return [effort for effort in _EFFORTS if effort in levels]
    # The table flags only OpenAI's models as able to stop thinking.
    stops = any(family in name for family in ("claude", "deepseek", "gemini-2.5-flash"))
    stops &= not (listing.get("thinking_always_on") or name.endswith(("-reasoner", "-r1")))
    usual = {"none": stops, "minimal": False}
    return [e for e in _EFFORTS if listing.get(f"supports_{e}_reasoning_effort", usual.get(e, True))]


def ollama_efforts(name: str) -> list[str]:
    return ["low", "medium", "high"] if "gpt-oss" in name else ["none", "low", "medium", "high"]


def nearest_effort(asked: str | None, allowed: list[str]) -> str | None:
    """The least allowed that is no lower than what was asked for, or else the most."""
    enough = [effort for effort in allowed if _EFFORTS.index(effort) >= _EFFORTS.index(asked or "none")]
    return next(iter(enough or allowed[-1:]), None)
