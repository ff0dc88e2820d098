"""Measures libhbrest on the local HBase that the environment names, and prints Markdown tables."""

import argparse
import os
from pathlib import Path

import chart
import networks
import peers
import upkeep
import workloads
from cases import Schedule
from fixture import Fixture

PARTS = {
    "peers": peers.measure_cases,
    "upkeep": upkeep.measure_cases,
    "commands": workloads.measure_commands,
    "shapes": workloads.measure_shapes,
    "networks": networks.measure_cases,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; all of them by default"
    )
    parser.add_argument("--rounds", type=int, default=5, help="after one warm-up round (5)")
    parser.add_argument("--seconds", type=float, default=1, help="of one measurement (1)")
    parser.add_argument("--only", default="", metavar="REGEX", help="the cases to run")
    parser.add_argument(
        "--chart", type=Path, metavar="FILE", help="the SVG chart of the part peers"
    )
    parser.add_argument(
        "--baseline",
        type=Path,
        metavar="DIRECTORY",
        help="the build-bench of another checkout, to measure in the same rounds",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part named {unknown.pop()}")
    fixture = Fixture(os.environ["HBREST_URL"], Path(os.environ["HBREST_HBASE_DIR"]))
    schedule = Schedule(arguments.rounds, arguments.seconds, arguments.only, arguments.baseline)
    fixture.warm_up(fixture.url, {})
    for part in arguments.parts or PARTS:
        cases = PARTS[part](fixture, schedule)
        if part == "peers" and arguments.chart:
            arguments.chart.write_text(chart.draw_chart(cases))


if __name__ == "__main__":
    main()
