"""The `theory` column of a study: which method serves each cell, and the cells that result."""
