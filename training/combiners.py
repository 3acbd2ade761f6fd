"""Refit the models that `linear`, `svm` and `mlp` ship with, on calwire's own simulations.

python -m training.combiners WORK_FOLDER
"""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path

import numpy as np

from calwire.core.recording import Recording
from calwire.errors import InputError
from calwire.inference.pipeline import usable_part
from calwire.methods.combiners import LINEAR, MLP, SVM
from calwire.methods.combiners.combiner import Trained
from calwire.methods.combiners.features import standard_scores
from calwire.signals import Activity
from calwire.simulation import simulate
from training.learned.cameras import shoot
from training.learned.draws import Draws
from training.learned.families import FAMILIES, family_of, grow_culture, read_culture
from training.learned.store import Arrays, Store

CLUSTERINGS = (0.15, 0.3, 0.45, 0.6)
BURST_RATES = (0.05, 0.1, 0.2)
CULTURES = 400
# The cultures take these families in turn.
MIX = (
    "suprathreshold", "adapting", "irregular", "near-threshold",
    "suprathreshold", "adapting", "slow-synapses", "challenge",
)  # fmt: skip
MOST_SAMPLES = 1.5e7


def plain_cultures(seed: int) -> Iterator[tuple[Recording, np.ndarray]]:
    """An hour of 100 cells for each clustering and burst rate, through the default camera."""
    rng = np.random.default_rng(seed)
    for clustering, burst_rate in product(CLUSTERINGS, BURST_RATES):
        own_seed = int(rng.integers(2**31))
        yield simulate(cells=100, seconds=3600, seed=own_seed, clustering=clustering, burst_rate=burst_rate)


def varied_cultures(store: Store, start: int, stop: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The scores and links of the cultures at these places in an endless mix of every kind."""
    names = [f"{MIX[place % len(MIX)]}_{place}" for place in range(start, stop)]
    store.fill("cultures", names, grow_culture)
    store.fill("combiner-scores", names, score_culture)
    return _with_links(store.read("combiner-scores", name) for name in names)


def score_culture(store: Store, name: str) -> Arrays:
    """A culture's scores and links through a random camera; nothing if the methods refuse the recording."""
    draw = Draws(store.seed, name, "combiners")
    culture = read_culture(store, name)
    filmed = shoot(
        culture, FAMILIES[family_of(name)].cameras, draw, round(draw.scale(80, 600)), np.inf, MOST_SAMPLES
    )
    try:
        usable = usable_part(filmed.recording)
        scores = standard_scores(Activity(usable.recording))
    except InputError:
        return {}
    cells = filmed.seen[usable.kept]
    return {"scores": scores, "links": culture.wiring[np.ix_(cells, cells)] > 0}


def _with_links(stored: Iterable[Arrays]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A ranking has nothing to learn from a culture without links."""
    return ((each["scores"], each["links"]) for each in stored if each and each["links"].any())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="for the simulations, which a later run uses again")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cultures", type=int, default=CULTURES, help="for svm and mlp")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--out", type=Path, default=LINEAR.shipped_model.parent, help="where the models go")
    arguments = parser.parse_args()
    store = Store(arguments.folder, arguments.seed, arguments.workers)
    arguments.out.mkdir(parents=True, exist_ok=True)

    def ship(trained: Trained) -> None:
        (arguments.out / f"{trained.method}.json").write_text(trained.to_json(), encoding="utf-8")

    for combiner in (SVM, MLP):
        ship(Trained(combiner.name, combiner.fit_scores(varied_cultures(store, 0, arguments.cultures))))
    # Six weights cannot suit every kind: on the varied mix they lose precision on challenge-like cultures.
    ship(LINEAR.fit(plain_cultures(arguments.seed)))


if __name__ == "__main__":
    main()
