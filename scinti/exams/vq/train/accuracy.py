"""The figures on a lung network's card."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn

from scinti.core.study import Floats
from scinti.exams.vq.anatomy import IN_LOBE, segment_equivalents
from scinti.exams.vq.estimate import Estimate
from scinti.exams.vq.simulate.truth import SegmentTruth


def accuracy_of(
    inputs: Callable[[Sequence[Any]], dict[str, Tensor]], network: nn.Module, examples: Sequence[Any]
) -> dict[str, str]:
    """For the planar network and the SPECT's alike. Each example is read by itself, as a study is."""
    answers = (network(**inputs([each])) for each in examples)
    estimates = [Estimate.of(segments[0].numpy(), chest[0].numpy()) for segments, chest, *_ in answers]
    return accuracy(estimates, np.array([each.truth for each in examples]))


def accuracy(estimates: Sequence[Estimate], truth: Floats) -> dict[str, str]:
    """`truth` is `[study, segment, field of SegmentTruth]`."""
    true = SegmentTruth(*np.moveaxis(truth, -1, 0))
    ill, mismatch = true.embolised.any(axis=1), np.array([each.mismatch for each in estimates])
    counted, true_count = (np.array(list(map(segment_equivalents, sizes))) for sizes in (mismatch, true.embolised))
    lobe_errors = np.abs((np.array([each.flow for each in estimates]) - true.flow) @ IN_LOBE)
    which = roc_auc_score(true.embolised[ill].ravel() > 0, mismatch[ill].ravel())
    close = np.mean(abs(counted - true_count)[ill] <= 1)
    return {
        "AUC for embolism": f"{roc_auc_score(ill, [each.chance for each in estimates]):.3f}",
        "AUC for which segments hold the emboli": f"{which:.3f}",
        "Mismatched segments right to within one, with emboli": f"{100 * close:.0f} %",
        "One or more mismatched segments, without emboli": f"{100 * np.mean(counted[~ill] >= 1):.1f} %",
        "Error of a lobe's share, median": f"{100 * np.median(lobe_errors):.1f} points",
    }
