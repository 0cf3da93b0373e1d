"""Looking inside a model, without changing it."""

from backprop.insight.any_model import gradient_check
from backprop.insight.diagnosis import diagnose
from backprop.insight.explanation import explain
from backprop.insight.recording import Recorder
from backprop.insight.toys import toy_data

__all__ = ["Recorder", "diagnose", "explain", "gradient_check", "toy_data"]
