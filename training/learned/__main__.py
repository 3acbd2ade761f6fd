"""Rebuild the default method's weights: python -m training.learned WORK_FOLDER --real-spikes FOLDER

The weights appear in WORK_FOLDER/weights, and replace the shipped ones only with --ship. Run the same command
again to resume.
"""

from __future__ import annotations

import argparse
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import polars as pl

from calwire.methods.learned.rounds import LIKELIHOOD_ROUND, ROUNDS
from training.learned import pair_examples, provenance
from training.learned.calibrating import calibrate, tally
from training.learned.families import FAMILIES, culture_names, grow_culture, role_of
from training.learned.recordings import measure, recording_names
from training.learned.spike_examples import spike_examples
from training.learned.store import Arrays, Store
from training.learned.testing import family_figures, recording_figures

SHIPPED = Path(__file__).resolve().parents[2] / "src/calwire/methods/learned/weights"
STEPS = {"spikes": 28_000, "likelihood": 26_000, **dict(zip(ROUNDS, (7000, 5000, 5000, 8000), strict=True))}


def train(store: Store, scale: float, families: list[str]) -> None:
    # Worker processes import this module too, and have no use for JAX.
    from training.learned.fitting import fit
    from training.learned.losses import RECIPES

    def learn(name: str, items: Sequence[str], make: Callable[..., Arrays], start: str | None = None) -> None:
        if not store.path("weights", name).exists():
            items = [item for item in items if role_of(item) != "test"]
            store.fill(f"{name}-examples", items, make)
            fit(
                store, name, RECIPES[name.partition("-")[0]], items, max(round(STEPS[name] * scale), 4), start
            )
        store.discard(f"{name}-examples")

    record = provenance.begin(store, scale, families)
    cultures = [culture for family in families for culture in culture_names(family, scale)]
    store.fill("cultures", cultures, grow_culture)
    learn("spikes", cultures, spike_examples)
    items = [item for culture in cultures for item in recording_names(culture)]
    store.fill("recordings", items, measure)
    items = [item for item in items if store.holds("recordings", item)]
    for earlier, name in zip((None, *ROUNDS), ROUNDS, strict=False):
        # Only the cultures that are kept from the networks need the last round's log-odds.
        wanted = [item for item in items if name != ROUNDS[-1] or role_of(item) != "training"]
        if not all(store.path(f"{name}-logits", item).exists() for item in wanted):
            if earlier:
                store.fill(f"{name}-context", items, partial(pair_examples.context_features, name=name))
            if name == LIKELIHOOD_ROUND:
                learn("likelihood", items, pair_examples.likelihood_examples)
                store.fill("likelihood", items, pair_examples.likelihood_ratios)
            learn(name, items, partial(pair_examples.pair_examples, name=name), earlier)
            store.fill(f"{name}-logits", wanted, partial(pair_examples.round_logits, name=name))
        store.discard(f"{name}-context")

    store.fill("tallies", wanted, tally)
    calibrate(store, [item for item in wanted if role_of(item) == "calibration"])
    figures = family_figures(recording_figures(store, [item for item in wanted if role_of(item) == "test"]))
    provenance.write(store, record | {"test": figures.to_dicts()})
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=200):
        print(figures)


def main(command_line: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="for the simulations, checkpoints and weights")
    parser.add_argument("--real-spikes", type=Path, help="the folder of real spike trains")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument(
        "--scale", type=float, default=1.0, help="for a trial: the share of cultures and steps"
    )
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=[*FAMILIES], metavar="NAME")
    parser.add_argument("--ship", action="store_true", help="copy the finished weights into the package")
    arguments = parser.parse_args(command_line)
    if arguments.ship and (arguments.scale < 1 or set(arguments.families) != set(FAMILIES)):
        parser.error("a trial, with a smaller --scale or fewer --families, cannot be shipped")
    store = Store(arguments.folder, arguments.seed, arguments.workers, arguments.real_spikes)
    train(store, arguments.scale, arguments.families)
    if arguments.ship:
        shutil.copytree(arguments.folder / "weights", SHIPPED, dirs_exist_ok=True)


if __name__ == "__main__":
    main()
