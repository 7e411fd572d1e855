"""From what users bring (arguments, tables, files) to checked float64 arrays."""
