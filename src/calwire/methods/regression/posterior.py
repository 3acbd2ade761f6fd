"""From a regression's effects to the odds of a directed link.

A pair is unrelated, related through other cells, linked one way or the other, or linked both ways. Its
coupling tells the first from the rest; timing and doublets tell the directions apart. How much each of those
two is worth is fitted to the recording, so where neither shows, no direction gets above about 0.6.
"""

from __future__ import annotations

import numpy as np

from calwire.core.links import sample_pairs
from calwire.methods.regression.null import against_null, best_detours, mixture_weights, odds_above_null

# Indicators that differ in speed shift up to this share of a coupling into the next frame.
_MISTIMING = 0.3
# Shared drive that reaches one cell later makes a lead too, though seldom with a strong coupling.
_LEAD_BY_SHARED_DRIVE = 2.0
_TIMING_SHARES = np.array([0, 0.3, 0.6, 1, 1.6, 2.5])
_DOUBLET_FACTORS = np.array([1, 2, 4, 8.0])
_STRAY_DOUBLETS = 0.002
_USUAL_MUTUAL, _MOST_MUTUAL = 0.18, 0.55
_ODDS_OF_NO_OUTPUTS, _LEFT_WITHOUT_OUTPUTS = 0.15, 0.03
_MOST_LOG = 40.0


def link_log_odds(
    effects: np.ndarray, rarity: np.ndarray, doublets: np.ndarray, by_chance: np.ndarray
) -> np.ndarray:
    """`effects` is [lag, source, target]; `rarity` is the design's; the others are from `doublet_counts`."""
    lagged = effects[1] + effects[2:].sum(axis=0) / 2
    total = _standardised(effects[0] + lagged, rarity)
    # A standard error is the least spread, or a few quiet cells would make any coincidence look vast.
    coupling = against_null(total + total.T, least_spread=np.sqrt(2))
    np.fill_diagonal(coupling, 0)
    related = np.minimum(odds_above_null(coupling), 1e6)
    np.fill_diagonal(related, 0)
    # A pair that two stronger couplings join is more often an indirect path than a link.
    indirect = 0.01 + 0.1 * np.minimum(best_detours(coupling) / np.maximum(coupling, 1), 2.2) ** 4.5
    linked = related / (1 + related) / (1 + indirect)
    likely = linked > 0.5

    timing = _timing_ratios(_standardised(lagged, rarity), coupling, linked, likely)
    repeats = _doublet_ratios(doublets, by_chance, linked, likely)
    leading_anyway = indirect / 3 + (_LEAD_BY_SHARED_DRIVE / np.maximum(coupling, 1)) ** 3
    no_link = 1 / (1 + related) + linked * (indirect + leading_anyway * np.maximum(timing + timing.T - 2, 0))
    one_way, both_ways = timing * repeats, repeats * repeats.T
    mutual = _mutual_share(coupling, likely, no_link / np.maximum(linked, 1e-30), one_way, both_ways)
    outputs = _has_outputs(linked, no_link, one_way, both_ways, mutual)
    forward = linked * (1 - mutual) / 2 * one_way * outputs
    both = linked * mutual * both_ways * outputs * outputs.T
    return np.log(forward + both + 1e-30) - np.log(no_link + forward.T)


def _standardised(effects: np.ndarray, rarity: np.ndarray) -> np.ndarray:
    """Effects as normal deviates. With few cells, the spread of all targets stands in for each one's."""
    centred = effects.astype(float) - np.median(effects, axis=0)
    spread = 1.48 * np.median(np.abs(centred), axis=0)
    spread = (len(effects) * spread + 40 * np.median(spread) + 10) / (len(effects) + 50)
    centred /= spread
    # Two quiet cells coincide a few times by chance far more often than a normal tail allows.
    chance = 2 / np.outer(rarity, rarity)
    excess = np.maximum(centred, 0) / np.sqrt(chance)
    deviance = 2 * chance * np.maximum((1 + excess) * np.log1p(excess) - excess, 0)
    return np.where(centred > 0, np.sqrt(deviance), centred)


def _timing_ratios(
    lagged: np.ndarray, coupling: np.ndarray, linked: np.ndarray, likely: np.ndarray
) -> np.ndarray:
    """How much better a link explains the source's lead than no direction does."""
    lead = lagged - lagged.T
    strength = np.maximum(coupling, 0)
    spread = np.hypot(1, _MISTIMING * strength)
    lead /= max(1.48 * np.median(np.abs(sample_pairs(lead))), 1) * spread
    expected = strength / spread

    def ratio(lead: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(mean * (lead - mean / 2), -_MOST_LOG, _MOST_LOG))

    leads, means = lead[likely, None], expected[likely, None] * _TIMING_SHARES
    either_way = (ratio(leads, means) + ratio(-leads, means)) / 2
    weights = mixture_weights(either_way, 0.8 * linked[likely], [2, *[0.2] * (len(_TIMING_SHARES) - 1)])
    ratios = [
        weight * ratio(lead, expected * share) for weight, share in zip(weights, _TIMING_SHARES, strict=True)
    ]
    return np.sum(ratios, axis=0)


def _doublet_ratios(
    doublets: np.ndarray, by_chance: np.ndarray, linked: np.ndarray, likely: np.ndarray
) -> np.ndarray:
    """How much better a link explains the target's doublets, as Poisson counts, than chance does."""
    logs = doublets[..., None] * np.log(_DOUBLET_FACTORS) - by_chance[..., None] * (_DOUBLET_FACTORS - 1)
    ratios = np.exp(np.minimum(logs, _MOST_LOG))
    # A few unlinked pairs have an excess too, which bounds what any count can prove.
    ratios /= 1 + _STRAY_DOUBLETS * (ratios - 1).sum(axis=-1, keepdims=True)
    return ratios @ mixture_weights(ratios[likely], 0.55 * linked[likely], [2, 1, 0.2, 0.2])


def _mutual_share(
    coupling: np.ndarray, likely: np.ndarray, no_link: np.ndarray, one_way: np.ndarray, both_ways: np.ndarray
) -> np.ndarray:
    """The share of linked pairs that are linked both ways, fitted for weak, middling and strong ones."""
    grade = np.searchsorted(np.quantile(coupling[likely], (0.5, 0.8)) if likely.any() else [], coupling)
    grades, none = grade[likely], no_link[likely]
    one, both = (one_way[likely] + one_way.T[likely]) / 2, both_ways[likely]
    shares = np.full(3, _USUAL_MUTUAL)
    for _ in range(20):
        share = shares[grades]
        total = none + (1 - share) * one + share * both
        mutual = np.bincount(grades, share * both / total, 3) + 10 * _USUAL_MUTUAL
        shares = mutual / (np.bincount(grades, 1 - none / total, 3) + 10)
    return np.minimum(shares, _MOST_MUTUAL)[grade]


def _has_outputs(
    linked: np.ndarray, no_link: np.ndarray, one_way: np.ndarray, both_ways: np.ndarray, mutual: np.ndarray
) -> np.ndarray:
    """The chance that each pair's source excites any cell, from its other pairs. Inhibitory ones do not."""
    outputs = np.ones_like(linked)

    def likelihood(own: float) -> np.ndarray:
        partner = outputs.T
        single, double = (1 - mutual) / 2, mutual * own * partner
        given_link = (single * (own * one_way + partner * one_way.T) + double * both_ways) / (
            single * (own + partner) + double
        )
        chance = linked * (own + partner) / 2
        return (no_link + chance * given_link) / (1 - linked + chance)

    for _ in range(3):
        evidence = np.log(likelihood(_LEFT_WITHOUT_OUTPUTS) / likelihood(1))
        others = np.clip(evidence.sum(axis=1, keepdims=True) - evidence, -_MOST_LOG, _MOST_LOG)
        outputs = 1 - (1 - _LEFT_WITHOUT_OUTPUTS) / (1 + np.exp(-others) / _ODDS_OF_NO_OUTPUTS)
    return outputs
