"""Multiplying every corner by one gain, without changing what passes through the channels."""

from dataclasses import replace

import numpy as np

from cmsm.model.channel_matrices import ChannelMatrices
from cmsm.model.channels import HEAR, HEAR_ONE, HEAR_SIZE, SEND_SCORE, SEND_SIZE
from cmsm.model.codes import STEPS, in_halves, in_steps
from cmsm.training.adaptive.calibration import Calibration

_SMALLEST_GAIN = 0.05


def rescaled(matrices: ChannelMatrices, calibration: Calibration) -> ChannelMatrices:
    gain = np.copysign(max(abs(calibration.score_gain), _SMALLEST_GAIN), calibration.score_gain)
    gains = np.array([gain, calibration.intensity_gain]) / STEPS
    shared, own = matrices.shared.copy(), matrices.own.copy()
    for vector, factor in {
        SEND_SCORE: 1 / gain,
        SEND_SIZE: 1 / abs(gain),
        HEAR_ONE: gain,
        HEAR_SIZE: np.sign(gain),
    }.items():
        shared[:, vector] *= factor
    own[:, :, HEAR] = in_halves(own[:, :, HEAR].astype(np.float32) * np.float32(gain))
    return replace(
        matrices,
        link=matrices.link._replace(evidence=calibration.evidence, intensity=calibration.intensity),
        shared=shared,
        own=own,
        scores=in_steps(matrices.scores * gains),
        piece_scores=in_steps(matrices.piece_scores * gains),
    )
