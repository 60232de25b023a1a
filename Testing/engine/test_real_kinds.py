"""One real pair of each of several kinds, with default settings, judged by the scorer that comes with them."""

import runpy

import pytest

from attgan.cli.main import main
from engine.scenes import read_report


@pytest.mark.parametrize(
    ("name", "method", "figure", "limit"),
    [
        pytest.param("head_contrasts-2-t2", "symmetric", "tre_mm", 1.2, marks=pytest.mark.thorough),
        ("abdomen_ctmr-9-3", "attgan", "dice", 0.75),
        pytest.param("abdomen_mr-1-2", "attgan", "dice", 0.79, marks=pytest.mark.thorough),
        ("hippocampus-107-123", "attgan", "dice", 0.79),
        ("mouse-2-3", "attgan", "dice", 0.883),
    ],
)
def test_the_default_is_right(shared_data, tmp_path, name, method, figure, limit):
    judge = runpy.run_path(str(shared_data.parent / "score.py"))
    case = judge["load_cases"](shared_data / "wide")[name]
    assert main(["register", case["fixed"], case["moving"], "-o", str(tmp_path)]) == 0
    score = judge["score"](
        case, *(judge["read_transform"]([tmp_path / f"{it}.nrrd"]) for it in ("transform", "inverse"))
    )
    report = read_report(tmp_path)
    assert (report["settings"]["method"], report["verdict"]["level"]) == (method, "good")
    assert score[figure] >= limit if figure == "dice" else score[figure] <= limit
    assert (score["folded_cells"], score["inverse_error_mm"] <= 0.1) == (0, True)
