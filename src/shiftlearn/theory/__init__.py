"""The two papers' learners, and measures of how hard a function is."""
