"""Classify, review and grade retinal OCT B-scans."""

import os

# Each library reads these once, when it is imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
os.environ.setdefault("HF_HUB_DISABLE_XET", "1")  # plain HTTP, which can be stopped from a progress callback
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # huge pages spare torch most of its page faults on Linux
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # or NumPy's idle threads spin on the cores that prediction needs
