"""What each coming row of a listing adds to one forecast."""

from collections.abc import Iterator

import numpy as np

from agentsf.core.arrays import Array
from agentsf.core.edits import Applied, Edit, Effect, Form
from agentsf.core.series import Window
from agentsf.core.wording import counted
from agentsf.events.apply import Change
from agentsf.events.listing.rows import Listed

_MOST_RECORDS = 60
_FORMS: tuple[Form, Form] = ("share", "amount")


def coming_changes(listed: Listed, window: Window) -> Iterator[tuple[Applied, list[Change]]]:
    """A record for each row that changes the forecast. Of very many, those that do least share one."""
    listing, origin, effects = listed.listing, window.origin, listed.effects
    spreads = [
        listing.spread(listed.members, effect.timing, listed.start + origin, window.horizon) for effect in effects
    ]
    belonging = np.array([listed.belonging(effect) for effect in effects])
    counts = np.array([spread.sum(axis=0) > 0 for spread in spreads]) & (belonging > 0)  # (effect, member)
    level = float(np.abs(window.filled[-window.horizon :]).mean())
    weights = np.array([abs(effect.size) * (level if effect.is_share else 1) for effect in effects]) @ (
        belonging * counts
    )
    ranked = np.argsort(-weights, kind="stable")[: np.count_nonzero(counts.any(axis=0))]
    groups = [[place] for place in sorted(ranked[:_MOST_RECORDS])] + [list(ranked[_MOST_RECORDS:])]
    past = listing.first[listed.members] < listed.start + origin
    shares = np.zeros(window.horizon)
    for group in filter(None, groups):
        sizes, chosen = np.zeros((2, window.horizon)), np.zeros(len(past))
        chosen[group] = 1
        for effect, spread, its in zip(effects, spreads, belonging, strict=True):
            sizes[int(not effect.is_share)] += effect.size * (spread @ (its * chosen))
        # Shares were measured as adding up, and are applied one on top of another.
        before, shares = np.maximum(1 + shares, 1e-9), shares + sizes[0]
        sizes[0] = np.where(sizes[0], np.maximum(1 + shares, 1e-9) / before - 1, 0)
        changes = list(_changes(sizes, origin, listed.regression.doubt))
        edit, own = listing.edits[listed.members[group[0]]], np.flatnonzero(counts[:, group].any(axis=1))
        if len(group) > 1:
            edit = Edit(counted(len(group), "more listed event"), edit.start, edit.stop)
        if changes:
            steps = np.flatnonzero(sizes.any(axis=0))
            record = Applied(
                edit=edit,
                basis="precedent",
                effect=Effect(changes[-1].form, changes[-1].sizes.mean()),
                steps=steps,
                changes=np.zeros(len(steps)),
                precedents=int(((belonging[own] > 0) & past).sum(axis=1).max()),
                kinds=list(dict.fromkeys(effects[place].name for place in own)),
            )
            yield record, changes


def _changes(sizes: Array, origin: int, doubt: float) -> Iterator[Change]:
    for form, own in zip(_FORMS, sizes, strict=True):
        if len(on := np.flatnonzero(own)):
            yield Change(form, origin + on, own[on], np.ones(len(on)), doubt * float(np.abs(own).max()))
