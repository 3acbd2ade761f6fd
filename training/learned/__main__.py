"""Rebuild the default method's weights: python -m training.learned WORK_FOLDER

Run it again to resume. To redo a step, delete its folders and its file in WORK_FOLDER/weights, and those of
the steps after it.
"""

from __future__ import annotations

import argparse
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from calwire.methods.learned.rounds import HEARING, ROUNDS
from training.learned.calibrating import calibrate
from training.learned.cultures import FIRST_CHALLENGE, FIRST_FULL_SIZE
from training.learned.event_examples import event_examples
from training.learned.pair_examples import answer, explain_away, hear_witness, pair_examples
from training.learned.recordings import DISH_TAKE, TAKE, culture_of, measure
from training.learned.spiking import grow_culture
from training.learned.store import Arrays, Store
from training.learned.witness_examples import witness_examples

SHIPPED = Path(__file__).resolve().parents[2] / "src/calwire/methods/learned/weights"
STEPS_PER_CULTURE = {"events": 32, "witness": 50, "pairs": 8, ROUNDS[-1]: 16}


def train(store: Store, cultures: int, until: str | None) -> None:
    # Worker processes import this module too, and have no use for JAX.
    from training.learned import fitting, losses

    def learn(name: str, items: Sequence[int], make: Callable[[Store, int], Arrays]) -> None:
        if not store.path("weights", name).exists():
            store.fill(f"{name}-examples", items, make)
            stage = name.partition("-")[0]
            examples = fitting.collect(store, f"{name}-examples", items, culture_of)
            steps = STEPS_PER_CULTURE.get(name, STEPS_PER_CULTURE[stage]) * cultures
            losses.FITS[stage](store, name, examples, steps)
        if name == until:
            raise SystemExit

    counts = {0: cultures, FIRST_CHALLENGE: cultures // 9, FIRST_FULL_SIZE: cultures // 77}
    taught = [first + number for first, count in counts.items() for number in range(count)]
    fresh = [first + count + number for first, count in counts.items() for number in range(-(-count // 7))]
    store.fill("cultures", [*taught, *fresh], grow_culture)
    learn("events", range(cultures), event_examples)

    early = [take * TAKE + culture for take in range(DISH_TAKE) for culture in taught]
    # Only the last round learns from the dishes, so it also sees how the others do on films new to them.
    late = early + [DISH_TAKE * TAKE + culture for culture in range(cultures)]
    unseen = [take * TAKE + culture for take in range(DISH_TAKE + 1) for culture in fresh]
    items = late + unseen
    store.fill("recordings", items, measure)
    for name in ROUNDS:
        if name != ROUNDS[0]:
            store.fill(f"{name}-residuals", items, partial(explain_away, name=name))
        if name == HEARING:
            learn("witness", early, partial(witness_examples, name=name))
            store.fill(f"{name}-heard", items, partial(hear_witness, name=name))
        learn(name, late if name == ROUNDS[-1] else early, partial(pair_examples, name=name))
        store.fill(f"{name}-logits", items, partial(answer, name=name))
    unseen += [item for item in late if culture_of(item) % fitting.HELD_OUT_EVERY == 0]
    calibrate(store, unseen)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="for the simulations and checkpoints, about 55 GB")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cultures", type=int, default=1400)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--until", help="stop once this network is trained, and ship nothing")
    parser.add_argument("--out", type=Path, default=SHIPPED, help="where the finished weights go")
    arguments = parser.parse_args()
    train(Store(arguments.folder, arguments.seed, arguments.workers), arguments.cultures, arguments.until)
    shutil.copytree(arguments.folder / "weights", arguments.out, dirs_exist_ok=True)


if __name__ == "__main__":
    main()
