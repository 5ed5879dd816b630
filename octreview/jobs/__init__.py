"""This package gets runs done: in this process, in child processes, from the window's queue, or on Slurm."""
