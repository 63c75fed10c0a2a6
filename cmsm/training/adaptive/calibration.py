"""Fitting the link to rows: two offsets and two gains. It adapts a ready model to labels, and corrects a new one."""

from typing import NamedTuple

import numpy as np

from cmsm.model.simd.lanes import Floats
from cmsm.training.slopes import slopes_at

_NEWTON_STEPS, _LONGEST_STEP, _CLOSE_ENOUGH = 40, 1.0, 1e-3


class Calibration(NamedTuple):
    evidence: float
    score_gain: float
    intensity: float
    intensity_gain: float

    def apply(self, sums: Floats) -> tuple[Floats, Floats]:
        return self.evidence + self.score_gain * sums[0], self.intensity + self.intensity_gain * sums[1]


def polarities(evidence: Floats, intensity: Floats) -> tuple[Floats, Floats]:
    """`channels.polarity`, for arrays."""
    strength = (1 + np.tanh((np.logaddexp(evidence, -evidence) - np.log(2) + intensity) / 2)) / 2
    return np.tanh(evidence) * strength, strength


def constant_link(targets: Floats, weights: Floats) -> Calibration:
    """The link at which a text with no known word gets the targets' mean."""
    strength = np.clip(np.average(np.abs(targets), weights=weights), 0.02, 0.98)
    side = np.clip(np.average(targets, weights=weights) / strength, -0.99, 0.99)
    evidence = float(np.arctanh(side))
    return Calibration(evidence, 1.0, float(np.log(strength / (1 - strength) / np.cosh(evidence))), 1.0)


def calibrate(
    sums: Floats, targets: Floats, weights: Floats, prior: Calibration, firmness: Floats, slopes: Floats, unit: float
) -> Calibration:
    """Gauss-Newton steps on the loss of the polarity. `firmness` is the precision of each of the prior's numbers."""
    found = np.array(prior, np.float64)
    for _ in range(_NEWTON_STEPS):
        side, strength = polarities(*Calibration(*found).apply(sums))
        by_evidence, by_intensity = strength - side**2, side * (1 - strength)
        changes = np.array([by_evidence, by_evidence * sums[0], by_intensity, by_intensity * sums[1]])
        errors = side - targets
        pressures = unit * slopes_at(slopes, errors / unit)
        stiffness = np.abs(pressures) / (np.abs(errors) + 1e-9)
        slope = (changes * weights * pressures).sum(axis=1) + firmness * (found - prior)
        curvature = np.einsum("ir,jr", changes * weights * stiffness, changes)
        step = np.linalg.solve(curvature + np.diag(firmness), slope)
        found -= step / max(np.abs(step).max() / _LONGEST_STEP, 1)
        if np.abs(step).max() < _CLOSE_ENOUGH:
            break
    return Calibration(*found.tolist())
