"""Write levels, videos of them that keep or break the rules, and the truth about each video."""

import argparse
from pathlib import Path

from vrbench.errors import InputError
from vrbench.models.faulty import SCENARIOS, write_faulty_set


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m vrbench.models.faulty", description=__doc__)
    parser.add_argument("out", type=Path, help="a new or empty folder")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=0, help="0 uses every core")
    parser.add_argument("--scenarios", nargs="+", default=list(SCENARIOS), metavar="NAME", help=", ".join(SCENARIOS))
    parser.add_argument("--games", nargs="+", default=[], metavar="NAME", help="the default ones, unless given")
    arguments = parser.parse_args()
    try:
        truths = write_faulty_set(**vars(arguments))
    except (InputError, OSError) as error:
        raise SystemExit(str(error)) from error
    print(f"{len(truths)} videos in {arguments.out / 'outputs'}")


if __name__ == "__main__":
    main()
