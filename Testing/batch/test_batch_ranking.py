"""The order of the summary, on figures that are made up."""

import pytest

from attgan.batch.plan import Member
from attgan.batch.ranking import ranked

USUAL = {"local_correlation_after": 0.7, "folded_cells": 0, "inverse_error_mm": 0.02, "dice": 0.8}


def member(name, ratio=1.0, warnings=(), notices=("Thin.",), **quality):
    record = {"moving_to_fixed_volume": ratio, "jacobian_sd_log": 0.3, "volumes": {}}
    report = {"quality": USUAL | quality, "warnings": [*notices, *warnings], "notices": list(notices), "batch": record}
    return Member(name, {}, report=report)


def usual():
    return [member(str(n), 1 + n / 50, local_correlation_after=0.7 + n / 200, dice=0.8 - n / 200) for n in range(-3, 4)]


def test_failures_lead_then_warnings_then_the_farthest_outliers():
    odd = [
        member("mild", dice=0.65),
        member("better", dice=0.99, local_correlation_after=0.99),
        member("far", dice=0.2),
        member("coarse", notices=("Thin.", "With only 1 GB.")),
        member("warned", warnings=["Poor."], local_correlation_after=0.2),
        Member("waiting", {}),
        Member("broken", {}, failure="no file"),
    ]
    standings = ranked(usual() + odd, "fixed")
    assert [one.member.name for one in standings[:6]] == ["broken", "waiting", "warned", "far", "mild", "coarse"]
    assert [one.status for one in standings] == [
        "failed",
        "unfinished",
        "warning",
        *["outlier"] * 3,
        *["ok"] * 8,
    ]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"local_correlation_after": 0.5}, "The match is unusually low: 0.5, where the median is 0.698."),
        ({"ratio": 0.5}, "The volume ratio is unusually high: 2,"),
        ({"ratio": 2.0}, "The volume ratio is unusually low: 0.5,"),
        ({"folded_cells": 40}, "folded cells is unusually high: 40,"),
        ({"inverse_error_mm": 0.099}, "inverse error in mm is unusually high"),
    ],
)
def test_an_outlier_is_told_in_words(change, reason):
    first, second, *_ = ranked([*usual(), member("odd", **change)], "fixed")
    assert (first.member.name, first.status, second.status) == ("odd", "outlier", "ok")
    assert reason in first.reasons[-1]


def test_a_match_of_an_earlier_release_is_shown_and_is_not_set_beside_todays():
    earlier = member("earlier", correlation_after=0.5)
    del earlier.report["quality"]["local_correlation_after"]
    (standing,) = (one for one in ranked([*usual(), earlier], "fixed") if one.member is earlier)
    assert (standing.figures["local_correlation_after"], standing.status) == (0.5, "ok")
