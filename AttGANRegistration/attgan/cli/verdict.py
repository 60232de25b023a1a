"""The verdict, as every command prints it."""

from __future__ import annotations

from collections.abc import Sequence

from attgan.inspection.figures import Verdict, WorstPlace
from attgan.inspection.verdict import GOOD

_MOST_LISTED = 3


def print_verdict(verdict: Verdict, places: Sequence[WorstPlace] = ()) -> None:
    """A good result's worst places are of no concern, so only its report has them."""
    print(f"Verdict: {verdict['headline']}", *(f"- {reason}" for reason in verdict["reasons"]), sep="\n")
    if places and verdict["level"] != GOOD:
        print("Worst places, with their likely error:")
        for number, place in enumerate(places[:_MOST_LISTED], 1):
            where = "RAS ({:.0f}, {:.0f}, {:.0f})".format(*place["ras"])
            inside = f", in {place['structure']}" if place["structure"] else ""
            print(f"  {number}. {place['likely_error_mm']:.3g} mm at {where}{inside}")
