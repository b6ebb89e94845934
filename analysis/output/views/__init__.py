"""Which of a study's means are shown, and which of them are rivals."""
