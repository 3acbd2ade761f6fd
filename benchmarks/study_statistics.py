"""The error rate and power of a study's tests, on made-up numbers in place of recordings."""

from __future__ import annotations

import argparse

import numpy as np

from calwire.study.design import Design
from calwire.study.statistics import ALPHA, permutation_tests

MEASURES = 8
CORRELATION = 0.3  # between the logarithms of any two measures
SPREAD = 0.5  # of a logarithm, which makes the measures skewed
FACTOR = 5  # the true effect, where there is one

# The units of each condition, whether they are paired, the number of plates, and whether a trend is tested.
DESIGNS = {
    "6 against 6": ((6, 6), False, 1, False),
    "5 against 8, on two uneven plates": ((5, 8), False, 2, False),
    "4 in each of three conditions": ((4, 4, 4), False, 1, False),
    "6 pairs": ((6, 6), True, 1, False),
    "6 cultures in three conditions": ((6, 6, 6), True, 1, False),
    "a trend over 4 doses, 2 units each": ((2, 2, 2, 2), False, 1, True),
}


def designs_of(
    sizes: tuple[int, ...], paired: bool, plates: int, trend: bool
) -> tuple[list[Design], np.ndarray]:
    """The design of each contrast, and each recording's condition, unit and plate."""
    condition = np.repeat(np.arange(len(sizes)), sizes)
    within = np.concatenate([np.arange(size) for size in sizes])
    unit = within if paired else np.arange(len(condition))
    plate = (within >= 3) * (plates - 1)
    labels = list(map(str, unit)), list(map(str, plate))
    if trend:
        designs = [Design.of(*labels, condition.tolist(), len(sizes))]
    else:
        levels = ([{0: 0, other: 1}.get(each) for each in condition] for other in range(1, len(sizes)))
        designs = [Design.of(*labels, each) for each in levels]
    return designs, np.array([condition, unit, plate])


def rates(name: str, effect: bool, studies: int) -> tuple[float, float]:
    """The shares of studies with any false finding, and in which the first measure is found to change."""
    (designs, (condition, unit, plate)), trend = designs_of(*DESIGNS[name]), DESIGNS[name][-1]
    rng, false, found = np.random.default_rng(effect), 0, 0
    for _ in range(studies):
        own = rng.normal(size=(MEASURES + 1, len(unit)))
        logarithms = SPREAD * (CORRELATION**0.5 * own[0] + (1 - CORRELATION) ** 0.5 * own[1:])
        if DESIGNS[name][1]:  # half of a paired recording's variance is its culture's
            logarithms = (logarithms + rng.normal(0, SPREAD, (MEASURES, len(unit)))[:, unit]) / 2**0.5
        values = np.exp(logarithms + plate)
        values[0] /= FACTOR ** (effect * (condition / condition.max() if trend else condition == 1))
        tests = (
            permutation_tests(each, list(map(each.means, values)), contrasts=len(designs)) for each in designs
        )
        changed = np.concatenate([each.corrected <= ALPHA for each in tests])
        false += changed[effect:].any()
        found += changed[0]
    return false / studies, found / studies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    studies = parser.parse_args().studies
    print(
        "| Design | Any false finding, with no effect | The same, beside one effect | That effect is found |"
    )
    print("|---|---|---|---|")
    for name in DESIGNS:
        shares = (rates(name, False, studies)[0], *rates(name, True, studies))
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    main()
