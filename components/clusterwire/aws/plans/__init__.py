"""Pure functions from specs to ranges, documents, user data and chart values."""
