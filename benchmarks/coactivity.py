"""How well events, pairs and assemblies are found, and what that costs beside the default method."""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable

import numpy as np
from reference import Reference
from scipy.signal import lfilter

import calwire
from calwire.analysis.coactivity import Coactivity
from calwire.signals.audit import Audited
from calwire.signals.events import detect_events
from calwire.simulation import Camera, Spikes, film
from calwire.simulation.camera import wander

# None of the constants was chosen on recordings from these seeds.
FIRST_SEED = 1000


def filmed(rates: np.ndarray, rng: np.random.Generator, camera: Camera) -> tuple[calwire.Recording, int]:
    """Poisson cells with (tenths of a second, cells) rates in Hz, and their number of spikes."""
    tenth, cell = np.nonzero(counts := rng.poisson(rates / 10))
    tenth, cell = (np.repeat(each, counts[tenth, cell]) for each in (tenth, cell))
    times = (tenth + rng.random(len(tenth))) / 10
    spikes = Spikes(cell=cell, time=times, cells=rates.shape[1], seconds=len(rates) / 10)
    traces = film(spikes, rng.random((spikes.cells, 2)), camera, rng)
    return calwire.Recording(traces, camera.rate), len(cell)


def best_match(found: list[list[str]], true: list[set[str]]) -> float:
    """The mean of every found set's and every true set's highest Jaccard index with one of the other kind."""
    if not found:
        return 0.0
    jaccard = np.array(
        [[len(each & set(members)) / len(each | set(members)) for each in true] for members in found]
    )
    return float(np.concatenate([jaccard.max(axis=0), jaccard.max(axis=1)]).mean())


def event_rates(reference: Reference) -> None:
    for size in (20, 10, 5):
        shares = []
        for rate in (5, 10, 20, 50):
            camera = Camera(rate, rise=0.03, cell_noise=1 / 7 / size, scatter=0.1)
            recording, spikes = filmed(np.full((6000, 30), 0.1), np.random.default_rng(FIRST_SEED), camera)
            shares.append(f"{len(calwire.events(recording)) / spikes:.2f} at {rate} Hz")
        print(f"Events a spike, where a spike is {size} times the noise: {', '.join(shares)}")


def independent_cells(reference: Reference) -> None:
    camera = Camera(10, cell_noise=0.015, scatter=0, neuropil=0.3, drift=0.05, bleaching=0.4, brightness=200)
    found = []
    for rng in map(np.random.default_rng, range(FIRST_SEED, FIRST_SEED + 20)):
        drift = np.exp(0.6 * wander(6000, 600, rng, 60) + 0.5 * wander(6000, 1200, rng)[:, None])
        found.append(calwire.coactivity(filmed(rng.lognormal(-2, 0.7, 60) * drift, rng, camera)[0]))
    assemblies, pairs = (
        sum(bool(each.assemblies) for each in found),
        sum(len(each.pairs) > 0 for each in found),
    )
    print(f"Of 20 recordings of independent cells, {assemblies} have an assembly and {pairs} a pair.")


def assemblies(reference: Reference) -> None:
    recording = reference.load("assemblies-unconnected")[0]
    lines = next(reference.folder.glob("*/members_assemblies.txt")).read_text().splitlines()
    true = [seen for line in lines if len(seen := set(line.split()) & set(recording.names)) >= 3]
    print(f"assemblies-unconnected: {best_match(calwire.coactivity(recording).assemblies, true):.2f}")
    scores = []
    for rng in map(np.random.default_rng, range(FIRST_SEED, FIRST_SEED + 5)):
        groups = [rng.choice(160, rng.integers(4, 20), replace=False) for _ in range(30)]
        rates = rng.lognormal(-1, 0.6, 160) * np.exp(0.3 * wander(15_000, 20, rng))[:, None]
        for members in groups:
            rates[:, members] += (rng.random((15_000, 1)) < 0.015) * rng.lognormal(1.5, 0.5, len(members))
        camera = Camera(30, rise=0.005, decay=0.25, cell_noise=0.025, scatter=0.03, neuropil=0.15)
        found = calwire.coactivity(filmed(rates, rng, camera)[0]).assemblies
        scores.append(f"{best_match(found, [{str(cell + 1) for cell in members} for members in groups]):.2f}")
    print(f"Five recordings with 30 planted assemblies: {', '.join(scores)}")


def two_animals(reference: Reference) -> None:
    files = [np.load(reference.folder.parent / "samples" / "awake" / f"dentate-{n}.npz") for n in (1, 2)]
    frames = min(len(each["traces"]) for each in files)
    traces = np.hstack([each["traces"][:frames] for each in files])
    pairs = calwire.coactivity(calwire.Recording(traces, float(files[0]["rate"]))).pairs
    in_second = pairs.select("first", "second").to_numpy().astype(int) > files[0]["traces"].shape[1]
    first, across, second = np.bincount(in_second.sum(axis=1), minlength=3)
    print(f"Pairs within the first animal, within the second, and across: {first}, {second}, {across}")


def _seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def cost(reference: Reference) -> None:
    def analyse(recording: calwire.Recording) -> Coactivity:
        return Coactivity(Audited(recording), recording.names, detect_events(recording), 0.05, None)

    rng = np.random.default_rng(FIRST_SEED)
    for index, (cells, frames) in enumerate([(30, 6000), (30, 6000), (100, 12_000), (400, 12_000)]):
        spikes = (rng.random((frames, cells)) < 0.01) + 3.0 * (rng.random((frames, 1)) < 0.004)
        recording = calwire.Recording(
            lfilter([1], [1, -0.95], spikes, 0) + rng.normal(0, 0.1, spikes.shape), 20
        )
        own, default = _seconds(analyse, recording), _seconds(calwire.infer, recording)
        if index:  # the first loads the kernels
            print(f"{cells} cells, {frames} frames: {own / default:.0%} of the default's {default:.2f} s")


def main() -> None:
    parts = {part.__name__: part for part in (event_rates, independent_cells, assemblies, two_animals, cost)}
    parser = argparse.ArgumentParser(description=__doc__)
    Reference.add_arguments(parser)
    parser.add_argument("--only", action="append", choices=parts)
    arguments = parser.parse_args()
    for name in arguments.only or parts:
        parts[name](Reference(arguments.reference, arguments.cache))


if __name__ == "__main__":
    main()
