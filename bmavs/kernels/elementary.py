"""The logarithm and exponential of a vector, to a few units in the last place.

The C library's versions take one number at a time, and would cost more than all the other
work on a model.
"""

import math

from bmavs.kernels.jit import inlined
from bmavs.kernels.simd import (
    Vector,
    exponent_to_low_bits,
    if_greater,
    low_bits_to_exponent,
    maximum,
    minimum,
)

_LOG_2 = math.log(2)
_ROOT_2 = math.sqrt(2)
# Doubles in [2^52, 2^53) are whole numbers, which can be read from their lowest bits.
_WHOLE = 2.0**52
_BIASED = _WHOLE + 1023
# Weights within e^600 of 1 can be multiplied and summed without leaving the normal doubles.
_EXP_LIMIT = 600.0


@inlined
def log(x: Vector) -> Vector:
    """log(x) for positive, finite x, as e log 2 + 2 atanh((x - 2^e) / (x + 2^e))."""
    exponent = exponent_to_low_bits(x * _ROOT_2, _WHOLE)
    power = low_bits_to_exponent(exponent)
    t = (x - power) / (x + power)
    t2 = t * t
    t4 = t2 * t2
    t8 = t4 * t4
    low = (2.0 + t2 * (2 / 3)) + t4 * (2 / 5 + t2 * (2 / 7))
    high = (2 / 9 + t2 * (2 / 11)) + t4 * (2 / 13 + t2 * (2 / 15)) + t8 * (2 / 17 + t2 * (2 / 19))
    return (exponent - _BIASED) * _LOG_2 + t * (low + t8 * high)


@inlined
def exp(x: Vector) -> Vector:
    """exp(x) as 2^e times a Taylor series; 0 below -600 and for NaN, constant above 600."""
    bounded = minimum(maximum(x, -_EXP_LIMIT), _EXP_LIMIT)
    exponent = bounded * (1 / _LOG_2) + _BIASED
    t = bounded - (exponent - _BIASED) * _LOG_2
    t2 = t * t
    t4 = t2 * t2
    low = (1.0 + t) + t2 * (1 / 2 + t * (1 / 6))
    middle = (1 / 24 + t * (1 / 120)) + t2 * (1 / 720 + t * (1 / 5040))
    high = (1 / 40320 + t * (1 / 362880)) + t2 * (1 / 3628800 + t * (1 / 39916800))
    series = low + t4 * (middle + t4 * (high + t4 * (1 / 479001600)))
    return if_greater(x, -_EXP_LIMIT, series * low_bits_to_exponent(exponent), 0.0)
