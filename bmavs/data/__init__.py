"""From a user's table to a checked, standardised design."""
