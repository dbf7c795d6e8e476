"""Audio that a caller holds as an array, checked and brought to one layout and scale."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from bench.errors import UserError

LEAST_RATE = 1_000  # a lower one is meant as kHz
MOST_RATE = 768_000
MOST_CHANNELS = 32
# The value of silence and of full scale, as in WAV files.
INTEGER_RANGES = {"uint8": (2**7, 2**7), "int8": (0, 2**7), "int16": (0, 2**15), "int32": (0, 2**31)}


@dataclass(frozen=True, slots=True)
class Samples:
    """A recording in memory."""

    frames: np.ndarray  # float32, [frames, channels]
    rate: int

    @classmethod
    def of(cls, array: Any, rate: Any) -> "Samples":
        """A copy of a NumPy array or a torch tensor. Raises `UserError` unless it has only one reading as audio."""
        if not (isinstance(rate, Real) and LEAST_RATE <= float(rate) <= MOST_RATE and float(rate).is_integer()):
            shown = rate if isinstance(rate, Real) else f"of type {type(rate).__name__}"
            raise UserError(
                f"in (array, rate), the rate is a whole number of Hz from {LEAST_RATE:,} to {MOST_RATE:,}, not {shown}"
            )
        return cls(_as_floats(_channels_last(_as_numpy(array))), int(float(rate)))

    @property
    def length_s(self) -> float:
        """How long it lasts."""
        return len(self.frames) / self.rate


def _as_numpy(array: Any) -> np.ndarray:
    if hasattr(array, "is_floating_point"):  # a torch tensor. NumPy has no bfloat16
        array = (array.float() if array.is_floating_point() else array).numpy(force=True)
    try:
        return np.asarray(array)
    except ValueError:
        raise UserError("the array's rows differ in length; give several clips as a list of (array, rate)") from None


def _channels_last(array: np.ndarray) -> np.ndarray:
    """Libraries differ in which axis comes first, so the short one is taken for the channels."""
    if not array.size:
        raise UserError("the array is empty")
    if array.ndim == 1:
        return array[:, None]
    if array.ndim != 2 or not min(array.shape) <= MOST_CHANNELS < max(array.shape):
        raise UserError(
            f"an array of shape {array.shape} is not one recording: "
            f"give [samples], or [samples, channels] in either order with up to {MOST_CHANNELS} channels"
        )
    return array.T if array.shape[0] <= MOST_CHANNELS else array


def _as_floats(array: np.ndarray) -> np.ndarray:
    if array.dtype.kind != "f" and array.dtype.name not in INTEGER_RANGES:
        raise UserError(f"samples of type {array.dtype} have no known scale: give floats, {', '.join(INTEGER_RANGES)}")
    floats = np.array(array, np.float32, order="C")
    if array.dtype.kind == "f":
        if not np.isfinite(floats).all():
            raise UserError("the array has samples that are not finite")
        return floats
    if array.dtype.name == "int32" and 0 < np.abs(floats).max() <= 2**15:
        raise UserError("these int32 samples all fit in 16 bits, so their scale is unclear: give int16 or floats")
    silence, full_scale = INTEGER_RANGES[array.dtype.name]
    floats -= silence
    floats /= full_scale
    return floats
