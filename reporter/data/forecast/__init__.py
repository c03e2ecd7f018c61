"""The order of a forecast's rows, their horizons, and the scales of MASE."""
