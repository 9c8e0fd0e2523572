"""Pure functions from specs to addresses, k3s configuration, scripts and chart values."""
