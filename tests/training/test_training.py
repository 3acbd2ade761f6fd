"""A tiny training run from end to end, and the parts of it that have a right answer."""

import json

import numpy as np
import pytest
from scipy.io import savemat

from calwire.methods.learned.network import shipped
from calwire.methods.learned.rounds import ROUNDS, link_logits
from calwire.simulation import Spikes, plant_links
from training.learned import __main__ as training
from training.learned import pair_examples, provenance, recordings
from training.learned.cameras import shoot
from training.learned.draws import Draws
from training.learned.families import FAMILIES, Family, circuits, drives, real
from training.learned.store import Store


def poisson_spikes(rng, cells, seconds, hertz):
    count = round(cells * seconds * hertz)
    return Spikes(rng.integers(cells, size=count), np.sort(rng.uniform(0, seconds, count)), cells, seconds)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The folder and the command of a run on five small circuits."""
    pytest.importorskip("optax")
    folder = tmp_path_factory.mktemp("training")
    command = [str(folder), "--families", "tiny", "--scale", "0.001", "--workers", "1"]
    tiny = Family(lambda draw: circuits.awake(drives.stimuli, draw, 24), 5000, {"fast": 1}, ("whole",), 3e5)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(FAMILIES, "tiny", tiny)
        training.main(command)
        yield folder, command


def test_a_run_makes_every_network_in_the_shipped_shape_and_records_itself(run):
    store = Store(run[0], seed=0)
    for name in ("spikes", "likelihood", "calibration", *ROUNDS):
        made = store.read("weights", name)
        assert {key: value.shape for key, value in made.items()} == {
            key: value.shape for key, value in shipped(name).items()
        }
        assert all(np.isfinite(value).all() for value in made.values())
    record = json.loads((run[0] / "weights" / provenance.RECORD).read_text())
    assert (record["seed"], record["cultures"]) == (0, {"tiny": 5})
    assert [row["family"] for row in record["test"]] == ["tiny", "all"]


def test_training_sees_what_inference_computes(run):
    store, item = Store(run[0], seed=0), "tiny_4_whole"
    trains, measured = (
        recordings.read_trains(store, item),
        recordings.read_features(store, "recordings", item),
    )
    inferred = link_logits(trains, measured, lambda name: store.read("weights", name))
    np.testing.assert_allclose(store.read(f"{ROUNDS[-1]}-logits", item)["logits"], inferred, atol=0.02)


def test_a_run_resumes_only_with_its_own_seed(run):
    folder, command = run
    before = (folder / "weights" / "pairs-3.npz").stat().st_mtime_ns
    training.main(command)
    assert (folder / "weights" / "pairs-3.npz").stat().st_mtime_ns == before
    with pytest.raises(SystemExit, match=r"other settings \(seed"):
        training.main([*command, "--seed", "1"])


def test_a_trial_cannot_be_shipped(tmp_path, capsys):
    with pytest.raises(SystemExit):
        training.main([str(tmp_path), "--scale", "0.5", "--ship"])
    assert "cannot be shipped" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_shipped_weights_record_a_run_of_every_family():
    record = json.loads((training.SHIPPED / provenance.RECORD).read_text())
    assert record["cultures"] == {
        name: family.cultures for name, family in FAMILIES.items() if name != "tiny"
    }
    assert all(len(commit) == 40 for commit in record["commits"])


def test_offsets_undo_the_sampling_of_pairs_and_unsure_pairs_are_never_sampled():
    draw = Draws(0)
    wiring = draw.rng.choice([0, 1, -1, np.nan], (400, 400), p=[0.8, 0.06, 0.04, 0.1])
    sample = pair_examples.sample_pairs(wiring, np.full((2, 400, 400), 0.1), 20_000, draw)
    counts = np.bincount(sample.kinds)
    assert counts[1:] / counts[0] / np.exp(sample.offsets[0]) == pytest.approx([0.075, 0.05], rel=0.06)
    assert np.isfinite(wiring[sample.source, sample.target]).all()


def test_millisecond_timing_labels_a_planted_link_and_nothing_else(tmp_path):
    rng, weights = np.random.default_rng(0), np.zeros((4, 4))
    weights[2, 0] = 0.08
    spikes = plant_links(poisson_spikes(rng, 4, 1500, 3), weights, rng)
    trains = np.array([spikes.time[spikes.cell == cell] * 20_000 for cell in range(4)], object)
    savemat(tmp_path / "culture.mat", {"data": {"spikes": trains, "binsize": 0.05}})
    np.testing.assert_array_equal(real.read_spikes(tmp_path / "culture.mat")[1], weights > 0)


def test_the_rule_finds_about_the_published_number_of_links_in_the_real_spikes(shared):
    paths = real.recordings_in(shared / "real-spikes")
    assert sum((real.read_spikes(path)[1] == 1).sum() for path in paths) == pytest.approx(264, rel=0.05)


def test_filmed_stimuli_are_on_the_clock_of_the_responses():
    for seed in range(20):
        culture = circuits.awake(drives.sequences, Draws(seed), 20)
        filmed = shoot(culture, {"fast": 1}, Draws(seed), most_seconds=300)
        if filmed.recording.stimuli is not None:
            break
    onsets = filmed.recording.stimuli["onset"].to_numpy()
    since = filmed.position / filmed.recording.rate
    since = since - onsets[np.searchsorted(onsets, since) - 1]
    duration = filmed.recording.stimuli["duration"][0]
    assert np.mean((since > 0) & (since < duration)) > 1.1 * duration * len(onsets) / filmed.recording.seconds
