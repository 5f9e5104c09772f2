"""Time certified fits against their peers:  python benchmarks/speed [--data FOLDER] [SECTION ...]

It prints the tables of docs/speed.md. A ratio is the peer's time over ours, so more is better.
"""

import argparse
from pathlib import Path

from sections import SECTIONS
from sets import GENERATED, PUBLIC

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; all by default")
    parser.add_argument("--data", type=Path, help="holds benchmark/ and small/; generated data otherwise")
    parser.add_argument("--plot", type=Path, default=Path("speed.svg"), help="for the plot of time against n")
    run = parser.parse_args()
    if unknown := set(run.sections) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()}; choose from {', '.join(SECTIONS)}")
    if run.data and not (run.data / "benchmark").is_dir():
        parser.error(f"{run.data} has no folder benchmark/")
    run.sets = PUBLIC if run.data else GENERATED
    for name in run.sections or SECTIONS:
        SECTIONS[name](run)
