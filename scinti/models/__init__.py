"""Likelihoods from features. Applying a model needs only NumPy; `experiments` trains and evaluates, with torch."""

from .file import BUNDLED, load_model
from .model import Card, Model
from .prediction import PREDICTION_KEYS, Driver, Prediction, predict

__all__ = ["BUNDLED", "PREDICTION_KEYS", "Card", "Driver", "Model", "Prediction", "load_model", "predict"]
