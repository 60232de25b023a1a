"""The panel's Metric box, and the settings that only the refinement uses."""

from itertools import product

import slicer

from attgan.settings import LINEAR_METHODS, METHODS, METRICS, PRESETS, Settings
from AttGANRegistrationLib.parameters import Parameters
from module import scene_samples as samples
from module.helpers import apply_and_wait, choose, figures_in, pick


def test_the_result_names_its_metric_unless_that_is_correlation(ui, logic, pair):
    assert [ui.metricComboBox.itemData(index) for index in range(ui.metricComboBox.count)] == list(METRICS)
    choose(ui, pair)
    pick(ui.metricComboBox, "mi")
    apply_and_wait(ui)
    assert figures_in(ui.summaryLabel)["Metric"] == "Mutual information"
    assert "matched by mutual information." in logic.results()[-1].node("page").GetText()
    pick(ui.methodComboBox, "fcnet")
    assert (ui.metricComboBox.enabled, ui.applyButton.enabled) == (False, True)
    apply_and_wait(ui)
    assert "Metric" not in ui.summaryLabel.text
    assert "matched by" not in logic.results()[-1].node("page").GetText()


def test_metric_and_guiding_are_sent_exactly_where_the_engine_uses_them(logic):
    parameters = Parameters(logic.getParameterNode())
    parameters.node.SetNodeReferenceID("fixedGuides", samples.add_markups().GetID())
    for preset, method, refine in product(PRESETS, METHODS, (True, False)):
        chosen = {"preset": preset, "method": method, "refine": refine, "metric": "mind", "guiding": False}
        with slicer.util.NodeModify(parameters.node):
            for name, value in chosen.items():
                parameters.node.SetParameter(name, str(value))
        sent = Settings.from_preset(**parameters.settings)
        assert (sent.metric == "mind", sent.guiding) == (sent.refines or method in LINEAR_METHODS, not sent.refines)


def test_the_panels_defaults_are_the_engines_by_which_it_knows_to_look_for_a_heartbeat(ui, logic):
    ui.fixedGuidesSelector.setCurrentNode(samples.add_markups())
    ui.guidingCheckBox.checked = False
    ui.fixedGuidesSelector.setCurrentNode(None)
    assert Settings.from_preset(**Parameters(logic.getParameterNode()).settings) == Settings.from_preset()


def test_the_panel_lists_the_decisions_with_their_evidence(ui, logic, pair):
    choose(ui, pair)
    apply_and_wait(ui)
    pick(ui.figuresComboBox, "decisions")
    assert ui.figuresTable.item(0, 0).text() == "• Metric: ncc\nA rule.\nEvidence: correlation: 0.9"
