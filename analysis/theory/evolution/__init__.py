"""Exact results for principals who imitate each other."""
