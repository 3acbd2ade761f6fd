"""Tiny recordings and tables for the tests of studies."""

import numpy as np
from scipy.signal import lfilter
from typer.testing import CliRunner

from calwire.cli import app


def traces(seed, links=6, firing=0.01, frames=4000, noise=0.02, transmission=0.8):
    """Twelve cells at 20 Hz. Each of the first even cells drives the next."""
    rng = np.random.default_rng(seed)
    spikes = (rng.random((frames, 12)) < firing).astype(float)
    for source in range(0, 2 * links, 2):
        spikes[:, source + 1] *= rng.random(frames) < 1 - transmission
        spikes[1:, source + 1] += spikes[:-1, source] * (rng.random(frames - 1) < transmission)
    return lfilter([0.3], [1, -0.9], spikes, axis=0) + rng.normal(0, noise, spikes.shape)


def write_study(folder, units=4, control=None, patient=None):
    lines = ["path,condition,unit"]
    for seed in range(2 * units):
        condition, recipe = ("patient", patient) if seed < units else ("control", control)
        np.save(folder / f"{seed}.npy", traces(seed, **recipe or {}))
        lines.append(f"{seed}.npy,{condition},donor {seed}")
    return table(folder, "\n".join(lines))


def table(folder, text):
    (folder / "study.csv").write_text(text + "\n", "utf-8")
    return folder / "study.csv"


def run(study, *options, exit_code=0):
    command = ["compare", str(study), "-o", str(study.parent / "out"), "--rate", "20", *options]
    outcome = CliRunner().invoke(app, command, catch_exceptions=False)
    assert outcome.exit_code == exit_code, outcome.output
    return outcome.output
