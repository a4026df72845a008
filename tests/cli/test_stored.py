"""A bundle that an earlier release wrote must score as it did then."""

from pathlib import Path

import numpy as np
import pytest

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("name", ["format-1-deepfm", "format-1-dlrm"])
def test_a_stored_bundle_scores_as_it_did(fitmill, name):
    expected = np.loadtxt(STORED / f"{name}.csv", skiprows=1)
    assert fitmill.probabilities(STORED / f"{name}.tar.gz", STORED / "rows.csv") == pytest.approx(
        expected, abs=1e-5
    )
