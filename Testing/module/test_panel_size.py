"""What is in sight on a laptop without scrolling, and that nothing widens the panel."""

import pytest
import qt
import slicer

from AttGANRegistrationLib.views.choices import COMPARISONS
from harness.sizes import LAPTOP_PANEL
from module import cine_samples
from module import scene_samples as samples
from module.helpers import apply_and_wait, choose, click_and_wait, pick, wait_until

WIDTH, HEIGHT = LAPTOP_PANEL
SEQUENCE_TOOLBAR = 50  # pixels, which Slicer takes once there is a cine
LONG_NAME = "a_name_without_any_space_" * 8


@pytest.fixture
def panel(ui):
    widget = slicer.util.getModule("AttGANRegistration").widgetRepresentation()
    widget.setFixedSize(WIDTH, HEIGHT)
    return widget


def settle():
    for _turn in range(4):  # wrapped text finds its height in turns
        slicer.app.processEvents()


def out_of_sight(ui, *names):
    """Those that are hidden, or cut off by anything around them."""
    settle()

    def is_whole(widget):
        parent = widget
        while parent := parent.parentWidget():
            if not parent.rect.contains(qt.QRect(widget.mapTo(parent, qt.QPoint(0, 0)), widget.size)):
                return False
        return widget.visible and widget.height >= widget.heightForWidth(widget.width)

    return [name for name in names if not is_whole(getattr(ui, name))]


def assert_fits(panel, height=HEIGHT):
    """Slicer widens its panel to the module's least width, and scrolls the whole of a module that wants more height."""
    settle()
    assert panel.minimumSizeHint.width() <= WIDTH
    assert panel.minimumSizeHint.height() <= height
    assert panel.sizeHint.width() <= WIDTH
    assert panel.heightForWidth(WIDTH) <= height
    areas = [it for it in vars(panel.self().ui).values() if isinstance(it, qt.QScrollArea) and it.visible]
    assert [area.objectName for area in areas if area.horizontalScrollBar().maximum] == []


def test_a_pair_needs_no_scrolling_and_no_page_is_too_wide(ui, panel, pair):
    choose(ui, pair)
    ui.fixedLabelsSelector.setCurrentNode(pair.fixed_labels)
    assert out_of_sight(ui, "fixedSelector", "movingSelector", "presetComboBox", "applyButton", "inspectSection") == []
    apply_and_wait(ui)
    buttons = [f"{mode}CompareButton" for mode in COMPARISONS]
    assert out_of_sight(ui, "verdictLabel", "reasonsLabel", "likelyErrorButton", "restoreViewsButton", *buttons) == []
    ui.resultPages.setCurrentWidget(ui.placesPage)
    assert (ui.placesTable.rowCount > 0, out_of_sight(ui, "placesTable", "mendButton")) == (True, [])

    sections = (ui.scoringSection, ui.masksSection, ui.settingsSection, ui.inspectSection, ui.reportSection)
    sections += (ui.fuseSection,)
    pair.fixed.SetName(LONG_NAME)
    for section in sections:
        section.collapsed = False
    for tabs in (ui.resultPages, ui.tabs):
        for index in range(tabs.count):
            tabs.currentIndex = index
            assert_fits(panel)
    for section in sections:
        section.collapsed = True


def test_a_cine_needs_no_scrolling_below_the_sequence_toolbar(ui, panel):
    panel.setFixedSize(WIDTH, HEIGHT - SEQUENCE_TOOLBAR)
    ui.tabs.setCurrentWidget(ui.cineTab)
    ui.cineSelector.setCurrentNode(cine_samples.add_cine())
    ui.cineLabelsSelector.setCurrentNode(cine_samples.add_segmentation())
    pick(ui.cavityComboBox, "Segment_0")
    assert out_of_sight(ui, "cineSelector", "loadCineButton", "frameSlider", "cavityComboBox", "cineApplyButton") == []
    click_and_wait(ui, ui.cineApplyButton)
    wanted = ("verdictLabel", "cineReasonsLabel", "ejectionLabel", "agreementLabel", "playButton", "cineGridCheckBox")
    assert out_of_sight(ui, *wanted) == []
    assert_fits(panel, HEIGHT - SEQUENCE_TOOLBAR)


def test_progress_and_cancel_are_in_sight_on_every_tab_however_far_it_is_scrolled(ui, panel, pair):
    pair.moving.SetName("endless")
    choose(ui, pair)
    ui.settingsSection.collapsed = False
    ui.applyButton.click()
    wait_until(lambda: ui.statusLabel.text == "Pretending...")
    ui.pairTab.ensureWidgetVisible(ui.inspectSection)
    assert out_of_sight(ui, "applyButton") == ["applyButton"]
    for index in range(ui.tabs.count):
        ui.tabs.currentIndex = index
        assert out_of_sight(ui, "statusLabel", "progressBar", "cancelButton") == []
    click_and_wait(ui, ui.cancelButton)
    ui.settingsSection.collapsed = True
    assert (out_of_sight(ui, "statusLabel"), ui.statusLabel.text) == ([], "Cancelled.")
    ui.dismissButton.click()
    assert not ui.statusStrip.visible


def test_a_long_message_takes_a_few_lines_and_leaves_the_verdict_in_sight(ui, panel, logic, pair):
    logic.register(pair.fixed, pair.moving)
    ui.resultPages.setCurrentWidget(ui.carrySection)
    ui.carriedSelector.setCurrentNode(points := samples.add_markups())
    points.SetName(" ".join([LONG_NAME[:40]] * 20))
    ui.carryToFixedButton.click()
    assert out_of_sight(ui, "messageArea", "verdictLabel", "carryToFixedButton") == []
    assert ui.messageArea.verticalScrollBar().maximum > 0
    assert_fits(panel)
