"""The speed targets, measured as ratios between whole commands. Run it with `make bench`."""
