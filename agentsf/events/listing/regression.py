"""Chooses the few columns that move a series, out of thousands, and measures them together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from agentsf.backtest.compare import compare
from agentsf.core.arrays import Array, Mask
from agentsf.events.counterfactual import Baseline

_MOST_TERMS = 12
_SHORTLIST = 16
_FEWEST_CYCLES = 4  # in which a column is on. The first only gives the backtest a size to try.
_MOST_ON = 0.98  # of the rows
_CHANCE = 0.05  # that any of a set of idle columns seems to matter
_AGREES = 0.95  # the chance of being better that the backtest must give a term
_STILL_AGREES, _FEWEST_LATE = 0.65, 8  # the same for the latest half-life, and the fewest cycles that stand for it
_YEARS = (4, 12, 52)  # cycles that are too long to be one case of the backtest
_HUBER = 2.0  # deviations, beyond which a row counts for less


class Term(NamedTuple):
    """A column, whose effect is a share of the usual value or else an amount."""

    column: int
    is_share: bool


@dataclass(frozen=True)
class Regression:
    """The size of each term that counts, for a column's value of 1."""

    terms: Sequence[Term] = ()
    sizes: Sequence[float] = ()
    doubt: float = 0.0  # how much more a row with an effect is missed by than others, as a share of that effect


def regress(values: Array, cycle: int, columns: "scipy.sparse.csc_array", named: Mask, half_life: float) -> Regression:
    """Forward selection. `values` are NaN where they cannot teach, and count half as much a `half_life` earlier."""
    baseline = Baseline(values, ~np.isnan(values), cycle)
    if not baseline.usable:
        return Regression()
    data = _Data(values, baseline, columns, named, half_life)
    fit, tried = _Fit(data, []), set[frozenset[Term]]()
    while len(fit.terms) < _MOST_TERMS and (better := next(fit.additions(), None)):
        if (terms := frozenset(better.terms)) in tried:
            break
        tried.add(terms)
        fit = better.pruned()
    return fit.latest() if fit.terms else Regression()


class _Data:
    """One series' past, and the columns that were on often enough in it."""

    def __init__(
        self, values: Array, baseline: Baseline, columns: "scipy.sparse.csc_array", named: Mask, half_life: float
    ) -> None:
        self.baseline, self.columns, self.named = baseline, columns, named
        self.known = np.isfinite(baseline.misses(values))
        self.recency = 0.5 ** (np.arange(len(values))[::-1] / half_life)
        self.values = np.where(self.known, values, 0)
        back = np.arange(len(values))[::-1] // (1 if baseline.cycle in _YEARS else baseline.cycle)
        self.blocks = back[0] - back
        on = columns.copy()
        on.data = np.ones(columns.nnz)
        # One that is never off, as a diary's rows are, does not show what a row would be without it.
        # A count of several events a row shows what one more adds.
        rows_on, rows = self.known @ on, self.known.sum()
        self.common = (rows_on >= _FEWEST_CYCLES) & ((rows_on < _MOST_ON * rows) | (self.known @ columns > 3 * rows))
        self.squares = columns.power(2)
        counts = np.where(named, (self.common & named).sum(), self.common.sum())
        # In standard errors. A word may be on for a few odd days only, and its score has heavier tails.
        self.bars = np.sqrt(2 * np.log(np.maximum(counts, 1) / _CHANCE)) + np.where(named, -0.5, 0.3)

    def dense(self, terms: Sequence[Term], usual: Array) -> Array:
        dense, columns = np.zeros((len(terms), len(usual))), self.columns
        for row, (column, is_share) in zip(dense, terms, strict=True):
            entries = slice(*columns.indptr[column : column + 2])
            row[columns.indices[entries]] = columns.data[entries]
            row *= usual if is_share else 1
        return dense

    def misses(self, rows: Array) -> Array:
        return np.where(self.known, self.baseline.misses(rows), 0)


class _Fit:
    """Some terms, fitted to how far each row is from its baseline. The columns meet the same baseline."""

    def __init__(self, data: _Data, terms: Sequence[Term], usual: Array | None = None) -> None:
        self.data, self.terms, baseline = data, list(terms), data.baseline
        self.target = data.misses(data.values)
        self.usual = baseline.smooth(data.values) if usual is None else usual
        for _ in range(2 if terms else 1):  # a share is of the usual value, which is itself what the effects leave
            self.dense = data.dense(terms, self.usual)
            self.design, level = data.misses(self.dense), self.usual[data.known].mean() or 1
            self.precision = data.known / (self.usual / level + 0.1 if baseline.positive else 1)
            self.sizes, self.weights, self.noise = _huber(self.design, self.target, self.precision)
            self.left = self.target - self.sizes @ self.design
            if terms:
                self.usual = baseline.smooth(data.values - self.sizes @ self.dense)

    def additions(self) -> Iterator["_Fit"]:
        """With one more term that holds, the most promising first."""
        data, root = self.data, np.sqrt(self.weights)
        if not (shortlist := [term for term in self._shortlist() if term not in self.terms]):
            return
        whole = data.misses(data.dense(shortlist, self.usual)) * root
        basis = np.linalg.qr((self.design * root).T)[0]
        own = whole - whole @ basis @ basis.T
        lengths = np.linalg.norm(own, axis=1)
        scores = np.abs(own @ (self.left * root)) / np.where(
            lengths > 0.05 * np.linalg.norm(whole, axis=1), lengths, np.inf
        )
        margins = scores / self.noise - data.bars[[term.column for term in shortlist]]
        for place in np.argsort(-margins.round(6), kind="stable")[: min((margins > 0).sum(), 6)]:
            wider = _Fit(data, [*self.terms, shortlist[place]], self.usual)
            if wider.margin(-1) > 0:
                yield wider

    def pruned(self) -> "_Fit":
        """Without the terms that a later one has made needless."""
        margins = [self.margin(place) for place in range(len(self.terms))]
        if min(margins, default=1) > 0:
            return self
        weakest = self.terms[int(np.argmin(margins))]
        return _Fit(self.data, [term for term in self.terms if term != weakest], self.usual).pruned()

    def margin(self, place: int) -> float:
        """By how many standard errors a term is beyond chance. It is below 0 unless the backtest agrees too."""
        data, root = self.data, np.sqrt(self.weights)
        basis = np.linalg.qr((np.delete(self.design, place, axis=0) * root).T)[0]
        own = self.design[place] * root
        own = own - basis @ (basis.T @ own)
        size, squares = self.sizes[place], np.bincount(data.blocks, own**2)
        pulls = np.bincount(data.blocks, own * self.left * root)
        # Each cycle is left out in turn, since the rows of one share their weather and their news.
        moves = pulls / np.maximum(squares.sum() - squares, 1e-300)
        error = max(float(np.linalg.norm(moves)), self.noise / np.sqrt(squares.sum() or 1e-300))
        margin = abs(size) / error - data.bars[self.terms[place].column]
        return margin if margin <= 0 or self._backtest_agrees(place) else -1e-9

    def _backtest_agrees(self, place: int) -> bool:
        """Each cycle is forecast with the size that the earlier ones gave."""
        data, column = self.data, self.design[place]
        without = self.left + self.sizes[place] * column
        pulls, squares = (
            np.cumsum(np.bincount(data.blocks, column * self.weights * data.recency * by)) for by in (without, column)
        )
        on = np.flatnonzero(np.bincount(data.blocks, (self.dense[place] != 0) & data.known))
        if len(on) < _FEWEST_CYCLES:
            return False
        sizes = np.append(0, pulls / np.maximum(squares, 1e-300))[data.blocks]
        losses = np.array([np.bincount(data.blocks, np.abs(miss)) for miss in (without, without - sizes * column)])
        before, after = losses[:, on[1:]]
        # What a kind once did, as while a nearby station was shut, is no proof for today.
        late = -max(int((on >= data.blocks[np.argmax(data.recency >= 0.5)]).sum()), _FEWEST_LATE)
        return (
            compare(before, after).chance_better >= _AGREES
            and compare(before[late:], after[late:]).chance_better >= _STILL_AGREES
        )

    def latest(self) -> Regression:
        sizes = _least_squares(self.design, self.target, self.weights * self.data.recency)
        effects, squares = sizes @ self.dense, np.minimum(self.left**2 * self.precision, (5 * self.noise) ** 2)
        on, off = self.data.known & (effects != 0), self.data.known & (effects == 0)
        excess = squares[on].mean() - squares[off].mean() if off.sum() > 0.1 * on.sum() else 0
        return Regression(
            self.terms, sizes.tolist(), float(np.sqrt(max(excess, 0) / (effects**2 * self.precision)[on].mean()))
        )

    def _shortlist(self) -> list[Term]:
        """By a rough score, which sparse products give for every column at once."""
        data, shortlist = self.data, []
        chosen = [term.column for term in self.terms]
        for is_share in (True, False)[not data.baseline.positive :]:
            scale = self.usual if is_share else 1.0
            weights = self.weights * scale**2
            spreads = weights @ data.squares - (weights @ data.columns) ** 2 / (weights.sum() or 1)
            scores = np.abs((self.weights * scale * self.left) @ data.columns) / np.sqrt(np.maximum(spreads, 1e-300))
            scores = np.where(data.common & (spreads > 1e-9 * weights.sum()), scores / self.noise / data.bars, 0)
            # A column that is like a chosen one has little of its own, so its rough score is too low.
            likely = np.flatnonzero(scores > (0.2 if chosen else 0.5))
            best = likely[np.argsort(-scores[likely].round(6), kind="stable")[:_SHORTLIST]]
            shortlist += [Term(column, is_share) for column in sorted({*best.tolist(), *chosen})]
        return shortlist


def _huber(design: Array, target: Array, precision: Array) -> tuple[Array, Array, float]:
    """The sizes, each row's weight, and the deviation of a row whose precision is 1."""
    weights = precision
    for _ in range(5 if len(design) else 1):
        sizes = _least_squares(design, target, weights)
        off = np.abs(target - sizes @ design) * np.sqrt(precision)
        seen = off[precision > 0]
        noise = max(
            float(np.quantile(seen, 0.8)) / 1.28 or float(seen.mean()), 1e-9 * float(np.abs(target).max()), 1e-100
        )
        weights = precision / np.maximum(off / (_HUBER * noise), 1)
    return sizes, weights, noise


def _least_squares(design: Array, target: Array, weights: Array) -> Array:
    weighted = design * weights
    lengths = np.sqrt((weighted * design).sum(axis=1)) + 1e-300
    products = weighted @ design.T / np.outer(lengths, lengths) + 1e-9 * np.eye(len(design))
    return np.linalg.solve(products, weighted @ target / lengths) / lengths
