"""Names units, and scales numbers so that their ticks are short."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# In the order of openPMD's unitDimension.
BASE_UNITS = ("m", "kg", "s", "A", "K", "mol", "cd")
DERIVED_UNITS: dict[tuple[float, ...], str] = {
    (1, 1, -3, -1): "V/m",
    (2, 1, -3, -1): "V",
    (0, 1, -2, -1): "T",
    (0, 0, 1, 1): "C",
    (-3, 0, 1, 1): "C/m³",
    (-2, 0, 0, 1): "A/m²",
    (2, 1, -2, 0): "J",
    (2, 1, -3, 0): "W",
    (-1, 1, -2, 0): "J/m³",
    (1, 0, -1, 0): "m/s",
}
TAKE_A_PREFIX = {"m", "s", "A", "C", "J", "T", "V", "W", "eV", "Hz", "V/m", "C/m³", "A/m²", "J/m³"}
PREFIXES = {-15: "f", -12: "p", -9: "n", -6: "µ", -3: "m", 3: "k", 6: "M", 9: "G", 12: "T"}


def superscript(power: float) -> str:
    return f"{power:g}".translate(str.maketrans("-.0123456789", "⁻·⁰¹²³⁴⁵⁶⁷⁸⁹"))


def unit_of_dimension(powers: Array) -> str:
    if not any(powers[4:]) and tuple(powers[:4]) in DERIVED_UNITS:
        return DERIVED_UNITS[tuple(powers[:4])]
    return " ".join(
        unit + ("" if power == 1 else superscript(power)) for unit, power in zip(BASE_UNITS, powers) if power
    )


def largest_size(*arrays: Array) -> float:
    return max((float(np.abs(each[np.isfinite(each)]).max(initial=0)) for each in arrays), default=0)


@dataclass(frozen=True)
class Scale:
    """Values divided by `factor` are in `unit`."""

    factor: float
    unit: str

    def axis_label(self, quantity: str) -> str:
        return f"{quantity} ({self.unit})" if quantity and self.unit else quantity or self.unit

    def show(self, value: float) -> str:
        return f"{value / self.factor:.4g} {self.unit}".replace(" ×", "×").strip()


def unscaled(unit: str) -> Scale:
    return Scale(1, re.sub(r"\^(-?[0-9]{1,2})\b", lambda power: superscript(int(power[1])), unit))


def scale_for(unit: str, *arrays: Array) -> Scale:
    plain = unscaled(unit)
    size = largest_size(*arrays)
    # Below 1e-300, the factor itself would lose its digits.
    if size < 1e-300 or 1 <= size < 1e4:
        return plain
    power = 3 * math.floor(math.log10(size) / 3)
    if plain.unit in TAKE_A_PREFIX and power in PREFIXES:
        return Scale(10.0**power, PREFIXES[power] + plain.unit)
    return (
        plain if power == -3 and size >= 0.01 else Scale(10.0**power, f"×10{superscript(power)} {plain.unit}".strip())
    )
