"""Figures of results. Importing any of these modules imports matplotlib, which is slow."""
