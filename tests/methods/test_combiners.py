"""Fitting, storing and applying the models of linear, svm and mlp."""

import json
import subprocess
import sys

import numpy as np
import pytest
from scipy.special import expit

import calwire
from calwire.errors import InputError
from calwire.methods import METHODS
from calwire.methods.combiners import LINEAR, MLP, SVM, mlp, svm
from calwire.methods.combiners.combiner import Trained, score_pairs
from calwire.methods.combiners.examples import sample_pairs
from calwire.methods.combiners.features import FEATURES, LEAST_SPREAD, SCORES, Pairs, standard_scores
from calwire.methods.combiners.linear import Linear
from calwire.signals import Activity

TRAINABLE = {name: method.combiner for name, method in METHODS.items() if method.combiner}
every_combiner = pytest.mark.parametrize("combiner", TRAINABLE.values(), ids=TRAINABLE)


def noise_scores(cells, seed=0):
    noise = np.random.default_rng(seed).normal(size=(len(SCORES), cells, cells))
    return (noise * ~np.eye(cells, dtype=bool)).astype(np.float32)


def saved(trained, folder):
    path = folder / "model.json"
    path.write_text(trained.to_json())
    return path


@every_combiner
@pytest.mark.parametrize("sign", [1, -1])
def test_a_fitted_model_follows_its_labels_through_a_file(combiner, planted, tmp_path, sign):
    recording, wiring = planted
    trained = combiner.fit([(recording, wiring if sign > 0 else 1 - wiring)])
    estimate = METHODS[combiner.name].run(Activity(recording), model=saved(trained, tmp_path))
    assert estimate.probability is None
    scores = sign * estimate.scores
    assert scores[wiring > 0].min() > scores[(wiring == 0) & ~np.eye(16, dtype=bool)].max()


@pytest.mark.parametrize(("combiner", "module"), [(SVM, svm), (MLP, mlp)], ids=["svm", "mlp"])
def test_tiled_scores_from_a_file_match_scikit_learn(combiner, module, tmp_path):
    taught = noise_scores(25)
    estimator = module.fit_estimator(*sample_pairs([(taught, taught[0] * taught[1] > 0.3)], combiner.kind))
    path = saved(Trained(combiner.name, combiner.kind.from_estimator(estimator)), tmp_path)

    cells = 90  # more than one tile
    unseen = noise_scores(cells, seed=1)
    scores = score_pairs(combiner.load(path).model, unseen).ravel()
    rows = Pairs(unseen).in_context(*np.divmod(np.arange(cells**2), cells))
    if combiner is MLP:
        scores, expected = expit(scores), estimator.predict_proba(rows)[:, 1]
    else:
        expected = estimator.decision_function(rows.astype(float))
    assert np.ptp(expected) > 0.2
    np.testing.assert_allclose(scores, expected, atol=2e-4)


def test_features_match_their_definitions():
    scores, source, target = noise_scores(12), 3, 7
    row = Pairs(scores).in_context(np.array([source]), np.array([target]))[0]
    features = dict(zip(FEATURES, np.sinh(row), strict=True))

    def standing(value, line, own):
        others = np.delete(line, own)
        return (value - others.mean()) / (others.std() + LEAST_SPREAD)

    granger = scores[list(SCORES).index("granger")]
    forth, back = granger[source, target], granger[target, source]
    expected = {
        "pair": forth,
        "in row": standing(forth, granger[source], source),
        "in column": standing(forth, granger[:, target], target),
        "reverse": back,
        "reverse in row": standing(back, granger[target], target),
        "reverse in column": standing(back, granger[:, source], source),
    }
    assert {view: features[f"granger: {view}"] for view in expected} == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("detour", "sources", "targets"),
    [
        ("chain", [0, 2], [2, 1]),
        ("reverse chain", [1, 2], [2, 0]),
        ("shared source", [2, 2], [0, 1]),
        ("shared target", [0, 1], [2, 2]),
    ],
)
def test_a_detour_marks_the_pair_that_a_third_cell_joins(detour, sources, targets):
    scores = noise_scores(20) / 100
    scores[:, sources, targets] = 10
    cells = np.arange(20)
    feature = Pairs(scores).in_context(cells[:, None], cells[None, :])[:, FEATURES.index(detour)]
    assert feature[1] == feature.max() > 2


def test_large_recordings_are_sampled_evenly_and_keep_their_labels(monkeypatch):
    monkeypatch.setattr(Linear, "most_pairs", 900)
    examples = []
    for number, cells in enumerate([200, 60, 100]):
        scores = noise_scores(cells, number)
        scores[1] = number
        examples.append((scores, scores[0] > 1.5))
    rows, linked = sample_pairs(examples, Linear)
    np.testing.assert_array_equal(linked, rows[:, 0] > 1.5)
    assert np.bincount(rows[:, 1].astype(int)).tolist() == [300] * 3
    assert linked.mean() == 0.25
    assert len(np.unique(rows, axis=0)) == 900


def test_the_shipped_nonlinear_models_beat_their_inputs_on_a_new_culture():
    recording, wiring = calwire.simulate(cells=80, seconds=900, seed=5)
    scores = standard_scores(Activity(recording))
    rivals = [calwire.evaluate(each, wiring) for each in (*scores, score_pairs(LINEAR.load().model, scores))]
    for combiner in (SVM, MLP):
        accuracy = calwire.evaluate(score_pairs(combiner.load().model, scores), wiring)
        assert accuracy.auroc > max(each.auroc for each in rivals)
        assert accuracy.average_precision > max(each.average_precision for each in rivals)


def test_scoring_does_not_import_scikit_learn():
    script = (
        "import sys, numpy, calwire\n"
        "recording = calwire.Recording(numpy.random.default_rng(0).gamma(0.1, size=(2000, 5)), 20)\n"
        f"for name in {list(TRAINABLE)}: calwire.infer(recording, name, clean=False)\n"
        "print('sklearn' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_a_model_remembers_its_shared_steps(planted, tmp_path):
    steps = {"threshold": 0.1, "burst_level": None}
    path = saved(LINEAR.fit([planted], **steps), tmp_path)
    assert LINEAR.shared_steps(path, {}) == steps
    assert LINEAR.shared_steps(path, {"threshold": 0.2}) == {"threshold": 0.2, "burst_level": None}
    assert LINEAR.shared_steps(path, {"detector": "none"}) == {"detector": "none", "burst_level": None}
    assert LINEAR.shared_steps(None, {}) == {}
    assert calwire.infer(planted[0], "linear", model=path).settings.items() >= steps.items()


def test_a_linear_file_without_shared_steps_opens(planted, tmp_path):
    weights = dict.fromkeys(reversed(SCORES), 0) | {"xcorr": 2}
    path = tmp_path / "model.json"
    stored = {"method": "linear", "format_version": 1, "coefficients": weights, "intercept": -1}
    path.write_text(json.dumps(stored))
    activity, pairs = Activity(planted[0]), ~np.eye(16, dtype=bool)
    estimate, xcorr = (
        METHODS["linear"].run(activity, model=path),
        METHODS["xcorr"].run(activity).scores[pairs],
    )
    assert estimate.details == {"coefficients": weights, "intercept": -1}
    np.testing.assert_allclose(
        estimate.scores[pairs], 2 * (xcorr - xcorr.mean()) / xcorr.std() - 1, atol=1e-5
    )


def test_training_refuses_wiring_that_cannot_teach(planted):
    recording, wiring = planted
    with pytest.raises(InputError, match="16 cells"):
        MLP.fit([(recording, np.eye(3))])
    for examples in ([], [(recording, -wiring)]):
        with pytest.raises(InputError, match="both linked and unlinked"):
            MLP.fit(examples)


def test_a_model_of_another_method_names_that_method():
    with pytest.raises(InputError, match=r"for the method svm, not mlp.*--method svm"):
        MLP.load(SVM.shipped_model)


@pytest.mark.parametrize("content", [None, b"\x80\x04pickle", b"[]", b'{"method": "mlp", "layers": [[0.1,'])
def test_a_file_that_is_no_model_is_named(tmp_path, content):
    path = tmp_path / "model.json"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=r"model\.json.*calwire train"):
        MLP.load(path)


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("linear", {"format_version": 99}),
        ("linear", {"coefficients": {"gte": 1}}),
        ("linear", {"intercept": float("nan")}),
        ("linear", {"shared_steps": {"colour": 1}}),
        ("linear", {"shared_steps": {"threshold": -1}}),
        ("svm", {"gamma": -1}),
        ("svm", {"weights": [1, 2]}),
        ("svm", {"landmarks": None}),
        ("mlp", {"layers": []}),
        ("mlp", {"layers": [{"biases": [0]}]}),
        ("mlp", {"layers": [{"biases": [0], "weights": [[1], [2]]}]}),
    ],
)
def test_a_damaged_model_is_named(tmp_path, name, fields):
    path = tmp_path / "model.json"
    path.write_text(json.dumps(json.loads(TRAINABLE[name].shipped_model.read_text()) | fields))
    with pytest.raises(InputError, match=r"model\.json.*calwire train"):
        TRAINABLE[name].load(path)
