"""The release, apart so that any layer may know it without importing the package's API."""

__version__ = "1.0.0"
