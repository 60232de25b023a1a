"""What the slice views draw for a result that is known by construction."""

import numpy as np
import pytest
import slicer

from AttGANRegistrationLib import heatmap
from module.helpers import pixels
from module.view_checks import check_all_four, legend_corner


def test_the_console_call_shows_all_four_parts(ui, logic, pair):
    check_all_four(ui, logic.register(pair.fixed, pair.moving, movingLabels=pair.moving_labels))


def test_every_slice_view_is_brought_to_the_result(logic, pair):
    for view in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        view.JumpSliceByCentering(1000, 1000, 1000)
    logic.show(logic.register(pair.fixed, pair.moving), grid=False, jacobian=False)
    for view in slicer.app.layoutManager().sliceViewNames():
        assert (pixels(view) > 60).mean() > 0.05


@pytest.mark.parametrize("determinant", heatmap.LEGEND)
def test_a_determinant_is_drawn_in_the_colour_that_the_legend_names(logic, pair, determinant):
    result = logic.register(pair.fixed, pair.moving)
    slicer.util.arrayFromVolume(result.jacobian)[:] = determinant
    slicer.util.arrayFromVolumeModified(result.jacobian)
    logic.show(result, grid=False)
    slicer.util.setSliceViewerLayers(foregroundOpacity=1.0)
    picture = pixels()

    key = slicer.modules.colors.logic().GetColorLegendDisplayNode(result.jacobian.GetNthDisplayNode(1))
    table = key.GetPrimaryDisplayNode().GetColorNode()
    factor, image = (determinant, "moving") if determinant > 1 else (1 / determinant, "fixed")
    words = "same size" if determinant == 1 else f"{factor:g}x larger in {image}"
    named = 255 * np.array(table.GetLookupTable().GetTableValue(table.GetColorIndexByName(words))[:3])
    np.testing.assert_allclose(picture[len(picture) // 2, picture.shape[1] // 2], named, atol=6)
    assert (abs(picture[legend_corner(picture)] - named) < 2).all(-1).sum() > 200
