"""Nothing leaves the machine. conftest.py watches Python's sockets in every test; this watches the system's calls."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from octreview.cli import app

SCRIPT = Path(__file__).parents[1] / "helpers" / "use_everything.py"


def test_no_command_and_no_part_of_the_window_sends_anything(synthetic, tiny, tmp_path):
    trace = ["strace", "--follow-forks", "--seccomp-bpf", "-e", "trace=connect,sendto,sendmsg,sendmmsg"]
    trace += ["--output", tmp_path / "calls"]
    if not shutil.which("strace") or subprocess.run([*trace, "true"], capture_output=True).returncode:
        pytest.skip("needs strace, and leave to trace")
    command = [*trace, sys.executable, SCRIPT, synthetic, tmp_path, *tiny]
    done = subprocess.run(command, capture_output=True, text=True, timeout=500)
    assert done.returncode == 0, done.stderr
    assert set(re.findall(r"^ran ([\w-]+)", done.stdout, re.MULTILINE)) == set(typer.main.get_group(app).commands) - {
        "check"
    }
    to_an_address = [line for line in (tmp_path / "calls").read_text().splitlines() if "AF_INET" in line]
    assert len(to_an_address) == 1 and '"control"' in to_an_address[0], to_an_address
