"""Listings: many dated rows with texts of their own, most of which do not matter to a given series."""
