"""Generated transforms, built with SimpleITK alone, and SimpleITK as their oracle."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from files.samples import IJK_TO_RAS, LPS

SHAPE = (7, 12, 14)


def image_on(array, ijk_to_ras=IJK_TO_RAS["oblique"], dimension=3):
    image = sitk.GetImageFromArray(array, isVector=array.ndim > dimension)
    axes = (LPS[:, None] * ijk_to_ras[:3, :3])[:dimension, :dimension]
    spacing = np.linalg.norm(axes, axis=0)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((axes / spacing).ravel().tolist())
    image.SetOrigin((LPS * ijk_to_ras[:3, 3])[:dimension].tolist())
    return image


def smooth_field(ijk_to_ras=IJK_TO_RAS["oblique"], shape=SHAPE, seed=0):
    """A vector image that moves points by up to 0.6 mm along each axis, without folds."""
    noise = np.random.default_rng(seed).normal(size=(*shape, len(shape)))
    vectors = ndimage.gaussian_filter(noise, [2.5] * len(shape) + [0])
    return image_on(0.6 * vectors / np.abs(vectors).max(), ijk_to_ras, len(shape))


def field_transform(*arguments, **options):
    return sitk.DisplacementFieldTransform(smooth_field(*arguments, **options))


def spline_transform(ijk_to_ras=IJK_TO_RAS["oblique"], shape=SHAPE):
    spline = sitk.BSplineTransformInitializer(
        image_on(np.zeros(shape), ijk_to_ras, len(shape)), [2, 3, 2][: len(shape)]
    )
    spline.SetParameters(np.random.default_rng(1).normal(0, 0.5, spline.GetNumberOfParameters()).tolist())
    return spline


def affine_transform():
    return sitk.AffineTransform([1.05, 0.1, 0, -0.05, 0.95, 0.02, 0.03, 0, 1.1], (0.5, -1, 0.7), (-12, 20, 45))


def saved(transform, path):
    (sitk.WriteImage if isinstance(transform, sitk.Image) else sitk.WriteTransform)(transform, str(path))
    return path


def probes(ijk_to_ras=IJK_TO_RAS["oblique"], shape=SHAPE, margin=3.0):
    """RAS points all over the grid, and up to `margin` voxels beyond it."""
    size = np.array([*shape[::-1], 1][:3])
    indices = np.random.default_rng(2).uniform(-margin, size - 1 + margin, (300, 3))
    return indices @ ijk_to_ras[:3, :3].T + ijk_to_ras[:3, 3]


def by_itk(transform, points):
    """Where SimpleITK takes RAS points. A 2D transform leaves their height alone."""
    size, flat = transform.GetDimension(), np.reshape(points, (-1, 3)) * LPS
    flat[:, :size] = [transform.TransformPoint(point) for point in flat[:, :size].tolist()]
    return (flat * LPS).reshape(np.shape(points))
