"""Rock masks and roof depth from a roof bolter's event cameras."""

__version__ = '0.1.0'
