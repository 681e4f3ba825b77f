"""Turns off what our libraries would otherwise fetch, load or send unasked."""

import os

_SWITCHES = {
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",  # or it loads any .env file above its own folder
    "LANGGRAPH_STRICT_MSGPACK": "true",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}


def set_switches() -> None:
    """Call before those libraries load. What the user has set stands."""
    for name, value in _SWITCHES.items():
        os.environ.setdefault(name, value)
