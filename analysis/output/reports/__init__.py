"""The page that explains a study or a replay."""
