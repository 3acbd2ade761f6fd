"""Rebuild the default method's weights: python -m training.learned WORK_FOLDER --real-spikes FOLDER

The weights appear in WORK_FOLDER/weights, and replace the shipped ones only with --ship. Run the same command
again to resume.
"""

from __future__ import annotations

import argparse
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl

from calwire.methods.learned.rounds import ROUNDS
from training.learned import pair_examples, provenance
from training.learned.calibrating import calibrate, tally
from training.learned.families import FAMILIES, culture_names, grow_culture, role_of
from training.learned.recordings import measure, recording_names
from training.learned.spike_examples import spike_examples
from training.learned.store import Arrays, Store
from training.learned.testing import family_figures, recording_figures

SHIPPED = Path(__file__).resolve().parents[2] / "src/calwire/methods/learned/weights"
STEPS = {"spikes": 28_000, "likelihood": 20_000, **dict(zip(ROUNDS, (5000, 5000, 11_000), strict=True))}


def train(store: Store, scale: float, families: list[str]) -> None:
    # Worker processes import this module too, and have no use for JAX.
    from training.learned.fitting import fit
    from training.learned.losses import RECIPES

    def learn(
        name: str, items: list[str], step: str, make: Callable[..., Arrays], start: str | None = None
    ) -> None:
        """Fit a network to the examples that a step leaves."""
        if not store.path("weights", name).exists():
            store.fill(step, items, make)
            fit(
                store, name, RECIPES[name.partition("-")[0]], items, max(round(STEPS[name] * scale), 4), start
            )
        store.discard(f"{name}-examples")

    record, (first, second, last) = provenance.begin(store, scale, families), ROUNDS
    cultures = [culture for family in families for culture in culture_names(family, scale)]
    items = [item for culture in cultures for item in recording_names(culture)]
    if not all(store.path("recordings", item).exists() for item in items):
        store.fill("cultures", cultures, grow_culture)
        learn(
            "spikes",
            [name for name in cultures if role_of(name) != "test"],
            "spikes-examples",
            spike_examples,
        )
        store.fill("recordings", items, measure)
    store.discard("cultures")
    items = [item for item in items if store.holds("recordings", item)]
    learn(first, items, f"{first}-examples", pair_examples.first_examples)
    learn(second, items, f"{second}-context", partial(pair_examples.add_context, name=second), first)
    learn("likelihood", items, f"{last}-context", partial(pair_examples.add_context, name=last))
    store.discard(f"{second}-context")
    learn(last, items, "likelihood", pair_examples.add_likelihood, second)

    wanted = [item for item in items if role_of(item) != "training"]
    store.fill(f"{last}-logits", wanted, pair_examples.final_logits)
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
