"""What the tests ask of the real application: views and a panel of known sizes, and VTK's errors where they look."""

import slicer
import vtk

from harness.sizes import VIEW_SIZE

IN_APPLICATION = hasattr(slicer, "app")  # the harness has not started yet


def prepare():
    vtk.vtkOutputWindow.SetInstance(vtk.vtkOutputWindow())
    vtk.vtkLogger.SetStderrVerbosity(vtk.vtkLogger.VERBOSITY_WARNING)
    corners = slicer.modules.DataProbeInstance.infoWidget.sliceAnnotations  # the layers' names would count as drawn
    corners.sliceViewAnnotationsEnabled = False
    corners.updateSliceViewFromGUI()
    slicer.app.layoutManager().connect("layoutChanged(int)", _fix_the_views_sizes)
    slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
    _fix_the_views_sizes()


def _fix_the_views_sizes(*_layout):
    layouts = slicer.app.layoutManager()
    views = [layouts.sliceWidget(name).sliceView() for name in layouts.sliceViewNames()]
    for view in views + [layouts.threeDWidget(number).threeDView() for number in range(layouts.threeDViewCount)]:
        view.setFixedSize(*VIEW_SIZE)
