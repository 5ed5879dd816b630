"""Readers draw masks and layer lines. The tools here take arrays and give arrays, and `store` keeps the results."""
