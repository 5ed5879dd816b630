"""This package fits what stands between a network's output and its answer."""
