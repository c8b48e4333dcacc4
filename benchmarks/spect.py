"""scinti's reconstruction and whole SPECT analysis against PyTomography's reconstruction, on one core.

    python benchmarks/spect.py

PyTomography is no dependency of scinti; `make benchmark` installs it. Exits 1 if a figure misses its target.
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from archive import cost, extract, met
from pytomography.algorithms import OSEM
from pytomography.likelihoods import PoissonLogLikelihood
from pytomography.metadata.SPECT import SPECTObjectMeta, SPECTProjMeta
from pytomography.projectors.SPECT import SPECTSystemMatrix

import scinti
from scinti.core.study import Floats, Tomogram
from scinti.exams.imaging.reconstruction import ITERATIONS, SUBSETS, osem
from scinti.exams.vq.simulate.population import random_spec
from scinti.exams.vq.simulate.spect import Orbit, for_spect, simulate
from scinti.outputs.nm_images import write_study

SIZES = {(64, 60): 7.8, (128, 120): 3.9}  # The matrix and the number of angles, with the pixel size in mm.


def reference(tomogram: Tomogram) -> Floats:
    """PyTomography's volume, with scinti's axes. It counts angles from the front, and the other way round."""
    assert tomogram.angles_deg is not None
    assert tomogram.pixel_mm
    size, pixel_cm = tomogram.counts.shape[1], tomogram.pixel_mm[0] / 10
    projections = torch.from_numpy(tomogram.counts[:, ::-1].swapaxes(1, 2).copy())
    geometry = SPECTProjMeta((size, size), [pixel_cm] * 2, ((tomogram.angles_deg + 180) % 360).tolist())
    system = SPECTSystemMatrix([], [], SPECTObjectMeta([pixel_cm] * 3, (size,) * 3), geometry)
    volume: Floats = OSEM(PoissonLogLikelihood(system, projections))(n_iters=ITERATIONS, n_subsets=SUBSETS).numpy()
    return volume.T[::-1, ::-1, ::-1]


def main(scratch: Path) -> bool:
    torch.set_num_threads(1)
    results, spec = [], for_spect(random_spec(np.random.default_rng(5)))
    for (matrix, angles), pixel_mm in SIZES.items():
        own = replace(spec, camera=replace(spec.camera, matrix=matrix, pixel_mm=pixel_mm))
        study, name = (
            simulate(own, np.random.default_rng(5), "spect", Orbit(angles=angles)).study,
            f"{matrix}² × {angles}",
        )
        write_study(study, folder := scratch / str(matrix))
        scinti.extract(folder)  # The first study loads the networks.
        perfusion, times = study.tomograms[0], [time.perf_counter()]
        assert perfusion.angles_deg is not None
        theirs = reference(perfusion)
        times.append(time.perf_counter())
        ours = osem(perfusion.counts, perfusion.angles_deg)
        times.append(time.perf_counter())
        scinti.extract(folder)
        their_s, our_s, whole_s = np.diff([*times, time.perf_counter()])
        correlation = np.corrcoef(ours.ravel(), theirs.ravel())[0, 1]
        results.append(met(f"{name}: correlation of the two volumes", correlation, 1, 0.98, at_least=True))
        results.append(met(f"{name}: their reconstruction against ours, s", their_s, our_s, 2, at_least=True))
        results.append(met(f"{name}: a whole study against two of theirs, s", whole_s, 2 * their_s, 1))
        peak_mb = cost(extract(folder)).peak_memory / (1e6 if sys.platform == "darwin" else 1e3)
        results.append(met(f"{name}: peak memory against 1.5 GB, MB", peak_mb, 1500, 1))
    return all(results)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not main(Path(temporary)))
