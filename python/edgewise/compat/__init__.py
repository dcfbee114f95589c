"""Drop-in replacements that keep other libraries' names, signatures and conventions."""

from edgewise.compat._install import install

__all__ = ["install"]
