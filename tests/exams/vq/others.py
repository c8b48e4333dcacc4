"""Drawings of other examinations, each of which varies with its seed. Lengths are in millimetres."""

import numpy as np
from scipy import ndimage

MATRIX = 128


class Drawing:
    def __init__(self, rng, field_mm):
        self.rng, self.pixel_mm = rng, field_mm / MATRIX
        self.down, self.across = (np.indices((MATRIX, MATRIX)) - 63.5) * self.pixel_mm / rng.uniform(0.85, 1.15)

    def organ(self, down, across, half_height, half_width, degrees=0, vary=0.1):
        """The thickness of an ellipsoid, which is 1 at its centre. Positive degrees swing its foot to the right."""
        height, width = np.multiply((half_height, half_width), 1 + vary * self.rng.uniform(-1, 1, 2))
        y, x = self.down - down - vary * height * self.rng.uniform(-1, 1), self.across - across
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        return np.sqrt(np.maximum(1 - ((y * cos + x * sin) / height) ** 2 - ((x * cos - y * sin) / width) ** 2, 0))

    def pair(self, down, across, half_height, half_width, degrees=0, vary=0.1):
        return sum(self.organ(down, s * across, half_height, half_width, s * degrees, vary) for s in (-1, 1))

    def imaged(self, activity):
        blurred = ndimage.gaussian_filter(activity + 0.003, self.rng.uniform(2, 5) / self.pixel_mm)
        return self.rng.poisson(blurred * 4e5 / blurred.sum()), self.pixel_mm


def ellipses(rng):
    d = Drawing(rng, 500)
    tilt, vary = rng.choice([0, 0, 8]), rng.choice([0, 0.1])
    solid = d.pair(0, rng.uniform(62, 80), rng.uniform(80, 120), rng.uniform(40, 52), tilt, vary)
    return d.imaged(solid if rng.random() < 0.5 else 1.0 * (solid > 0))


def thyroid(rng):
    d = Drawing(rng, rng.uniform(110, 250))
    gland = d.pair(0, rng.uniform(14, 19), 25, 10, rng.uniform(-20, 3)) + rng.uniform(0, 0.4) * d.organ(12, 0, 8, 14)
    return d.imaged(gland + rng.uniform(0, 0.15) * (d.organ(0, 0, 300, 60) + 3 * d.pair(-65, 32, 12, 10)))


def brain(rng):
    d = Drawing(rng, rng.uniform(250, 450))
    height = rng.uniform(60, 88)
    cortex = d.organ(0, 0, height, 70, vary=0) - rng.uniform(0, 0.6) * d.organ(0, 0, 0.7 * height, 48)
    fissure = 1 - rng.uniform(0.4, 1) * np.exp(-((d.across / rng.uniform(4, 9)) ** 2))
    return d.imaged(cortex * fissure + rng.uniform(0, 0.15) * d.organ(40, 0, 140, 75))


def liver_and_spleen(rng):
    d = Drawing(rng, 480)
    liver = np.maximum(d.organ(0, 70, 80, 62, rng.uniform(0, 20)), rng.uniform(0.2, 0.7) * d.organ(-25, 10, 38, 70))
    return d.imaged(liver + rng.uniform(0.4, 1.1) * d.organ(-15, -100, rng.uniform(45, 75), 36, -rng.uniform(0, 30)))


def kidneys(rng):
    d = Drawing(rng, rng.uniform(250, 500))
    apart = rng.uniform(50, 70)
    cortex = d.pair(0, apart, 56, 29, rng.uniform(3, 20)) - 0.5 * d.pair(3, apart - 14, 22, 13)
    return d.imaged(cortex.clip(0) + rng.uniform(0, 0.12) * d.organ(0, 0, 600, 160))


def ribs(rng):
    d = Drawing(rng, 480)
    cage = (d.pair(0, 70, 140, 70) > 0) * (np.sin((d.down - 0.3 * np.abs(d.across)) / 4) > 0.3)
    return d.imaged(cage + rng.uniform(1, 3) * d.organ(0, 0, 400, 18) + 0.3 * d.organ(0, 0, 500, 170))


def knees(rng):
    """The blood pool of a three-phase bone scan."""
    d = Drawing(rng, 450)
    return d.imaged(d.pair(-30, 80, rng.uniform(150, 260), 52) + rng.uniform(0, 1) * d.pair(0, 80, 45, 42))


OTHERS = (ellipses, thyroid, brain, liver_and_spleen, kidneys, ribs, knees)
