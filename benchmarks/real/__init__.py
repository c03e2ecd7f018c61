"""The reporter's conclusions, warnings and intervals, measured on real models of public data. See README.md."""
