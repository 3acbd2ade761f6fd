"""The links that each method calls at a nominal false discovery rate of 10%, and how many are really false.

Methods that claim no error rate are put through the plain empirical null, to show why they claim none.
"""

from __future__ import annotations

import argparse

import numpy as np
from reference import Reference

import calwire
from calwire.core.links import DEFAULT_FDR, LinkChoice, Links, choose_links
from calwire.core.result import Result
from calwire.methods import METHODS
from calwire.methods.regression.null import against_null, odds_above_null


def called(result: Result) -> Links:
    choice = LinkChoice(fdr=DEFAULT_FDR)
    if result.has_error_rate or result.unresolved:
        return result.chosen(choice)
    odds = odds_above_null(against_null(result.scores, least_spread=1e-12))
    return choose_links(result.scores, odds / (1 + odds), choice)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    Reference.add_arguments(parser)
    parser.add_argument("--method", action="append", choices=METHODS)
    parser.add_argument("cases", nargs="*")
    arguments = parser.parse_args()
    reference = Reference(arguments.reference, arguments.cache)
    methods = arguments.method or ["sparse", "bayes"]
    print(f"| Called, false, found | {' | '.join(f'`{name}`' for name in methods)} |")
    print("|---" * (len(methods) + 1) + "|")
    for case in arguments.cases or reference.rates:
        recording, wiring = reference.load(case)
        cells = []
        for method in methods:
            links = called(calwire.infer(recording, method))
            true = np.sum(wiring[links.sources, links.targets] > 0)
            shares = f", {1 - true / max(len(links), 1):.0%}, {true / max(np.sum(wiring > 0), 1):.0%}"
            cells.append(f"{len(links)}{shares * bool(len(links))}")
        print(f"| {case} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
