"""Fitting, storing and applying the linear model."""

import json

import numpy as np
import pytest

from calwire.errors import InputError
from calwire.methods import METHODS
from calwire.methods.linear import FEATURES, SHIPPED_MODEL, LinearModel, fit
from calwire.signals import Activity


@pytest.mark.parametrize("sign", [1, -1])
def test_a_fitted_model_follows_its_labels_through_a_file(planted, tmp_path, sign):
    recording, wiring = planted
    activity = Activity(recording)
    model = fit([(activity, wiring if sign > 0 else 1 - wiring)])
    path = tmp_path / "model.json"
    path.write_text(model.to_json())
    assert LinearModel.load(path) == model

    estimate = METHODS["linear"].run(activity, model=path)
    assert estimate.details["coefficients"] == model.coefficients
    log_odds = sign * estimate.scores
    assert log_odds[wiring > 0].min() > 0 > log_odds[(wiring == 0) & ~np.eye(16, dtype=bool)].max()


def test_the_shipped_model_weighs_every_feature():
    assert list(LinearModel.load(SHIPPED_MODEL).coefficients) == list(FEATURES)


def test_training_refuses_wiring_that_cannot_teach(planted):
    activity = Activity(planted[0])
    with pytest.raises(InputError, match="16 cells"):
        fit([(activity, np.eye(3))])
    for examples in ([], [(activity, -planted[1])]):
        with pytest.raises(InputError, match="both linked and unlinked"):
            fit(examples)


def altered(**fields):
    return json.dumps(json.loads(SHIPPED_MODEL.read_text()) | fields).encode()


@pytest.mark.parametrize(
    "content",
    [
        None,
        b"\x80\x04pickle",
        b"[]",
        altered(format_version=99),
        altered(method="svm"),
        altered(coefficients={"gte": 1}),
        altered(intercept=float("nan")),
    ],
    ids=["missing", "binary", "list", "version", "method", "features", "nan"],
)
def test_a_bad_model_file_is_named(tmp_path, content):
    path = tmp_path / "model.json"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=r"model\.json.*calwire train"):
        LinearModel.load(path)
