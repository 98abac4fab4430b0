"""Power series on the device."""

from . import polynomial, polyutils  # noqa: F401
