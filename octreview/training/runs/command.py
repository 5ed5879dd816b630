"""Commands are shown to the user quoted for this system's shell."""

import os
import shlex
import subprocess
from pathlib import Path


def command_line(words: list[str]) -> str:
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def resume_command(folder: Path, *options: str) -> str:
    return command_line(["octreview", "resume", str(folder), *options])
