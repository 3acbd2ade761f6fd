"""The steps that rebuild the weights, short of gradient descent, on one small culture."""

from functools import partial

import numpy as np
import pytest
from scipy.special import expit

from calwire.methods.learned.network import shipped
from calwire.methods.learned.rounds import HEARING, ROUNDS, link_logits
from training.learned import pair_examples, recordings
from training.learned.draws import Draws
from training.learned.event_examples import event_examples
from training.learned.spiking import grow_culture
from training.learned.store import Store
from training.learned.witness_examples import witness_examples

CULTURE = 7


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("training"), seed=0)
    for name in ("events", "witness", *ROUNDS):
        store.write("weights", name, shipped(name))
    steps = {"cultures": grow_culture, "recordings": recordings.measure}
    for name in ROUNDS:
        if name != ROUNDS[0]:
            steps[f"{name}-residuals"] = partial(pair_examples.explain_away, name=name)
        if name == HEARING:
            steps[f"{name}-heard"] = partial(pair_examples.hear_witness, name=name)
        steps[f"{name}-logits"] = partial(pair_examples.answer, name=name)
    for step, make in steps.items():
        store.write(step, CULTURE, make(store, CULTURE))
    return store


def test_training_sees_what_inference_computes(store):
    events, measured = (
        recordings.read_events(store, CULTURE),
        recordings.read_evidence(store, "recordings", CULTURE),
    )
    stored = store.read(f"{ROUNDS[-1]}-logits", CULTURE)["logits"]
    np.testing.assert_allclose(expit(stored), expit(link_logits(events, measured, shipped)), atol=0.01)


def test_examples_fit_the_shipped_networks(store):
    examples = {name: pair_examples.pair_examples(store, CULTURE, name) for name in ROUNDS}
    examples |= {
        "events": event_examples(store, CULTURE),
        "witness": witness_examples(store, CULTURE, HEARING),
    }
    for name, found in examples.items():
        assert found["rows"].shape[-1] == len(shipped(name)["layer0"])
        assert found["groups"].shape[-1] == len(shipped(name)["group"])


def test_a_finished_step_is_not_made_again(store):
    before = store.path("cultures", CULTURE).stat().st_mtime_ns
    store.fill("cultures", [CULTURE], grow_culture)
    assert store.path("cultures", CULTURE).stat().st_mtime_ns == before


def test_offsets_undo_the_sampling_of_pairs():
    draw = Draws(0)
    links = draw.rng.random((400, 400)) < 0.05
    sample = recordings.sample_pairs(links, np.full(links.shape, 0.2), np.ones_like(links), 20_000, draw)
    odds = sample.links.mean() / (1 - sample.links.mean())
    assert expit(np.log(odds) - sample.offsets[0]) == pytest.approx(0.05, rel=0.06)
