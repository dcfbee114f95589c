"""Drop-in replacements that keep other libraries' names, signatures and conventions."""
