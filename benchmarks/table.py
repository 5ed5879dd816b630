"""Every row of the speed table, each beside its yardstick in the same run. It takes the GPU where there is one.

python benchmarks/table.py FOLDER PLAIN.py NAMES.txt
"""

import sys
from pathlib import Path

from harness import figures_of

if __name__ == "__main__":
    folder, plain, names = sys.argv[1:]
    for script, *arguments in (
        ("predict.py", folder, plain, "--exact", "--equal-size", "--peer"),
        ("predict.py", folder, plain, "--exact", "--equal-size", "--model", "cascade"),
        ("train.py", folder, plain),
        ("window.py", folder, "--names", names, "--scans", "1000"),
        ("window.py", folder, "--names", names),
        ("analysis.py", "16895"),
    ):
        print(script, *arguments[2:], figures_of(Path(__file__).with_name(script), *arguments), flush=True)
