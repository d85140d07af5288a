"""Rock masks and roof depth from a roof bolter's event cameras."""

from rock_perception.kernel_cache import ensure_kernel_cache

__version__ = '0.1.0'

ensure_kernel_cache()  # before any module imports numba
