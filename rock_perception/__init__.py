"""Rock masks and roof depth from a roof bolter's event cameras."""

from rock_perception.kernel_cache import ensure_kernel_cache

__version__ = '0.1.0'

ensure_kernel_cache()  # before any module imports numba

# Once it has freed a block this large, glibc keeps freed memory. Otherwise it would hand every
# picture back to the kernel, and fault the next one in again. No page of the block is touched.
bytes(30 << 20)
