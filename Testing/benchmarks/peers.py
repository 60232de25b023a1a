"""The other programs. `python peers.py NAME` registers moving.nii.gz to fixed.nii.gz in the current folder.

Each writes only its forward transform, uncompressed where it lets us choose.
"""

import sys
from functools import partial

FIXED, MOVING = "fixed.nii.gz", "moving.nii.gz"


def greedy(metric="NCC 2x2x2"):
    from picsl_greedy import Greedy3D

    pair = f"-i {FIXED} {MOVING} -m {metric} -V 0"
    Greedy3D().execute(f"{pair} -a -dof 12 -ia-image-centers -n 100x50x0 -o greedy.ras")
    Greedy3D().execute(f"{pair} -it greedy.ras -n 100x50x10 -o greedy.nii")


def syn(**settings):
    import ants

    ants.registration(ants.image_read(FIXED), ants.image_read(MOVING), "SyN", outprefix="ants", **settings)


def elastix():
    import itk

    fixed, moving = (itk.imread(name, itk.F) for name in (FIXED, MOVING))
    maps = itk.ParameterObject.New()
    for kind in ("affine", "bspline"):
        maps.AddParameterMap({**maps.GetDefaultParameterMap(kind), "WriteResultImage": ("false",)})
    method = itk.ElastixRegistrationMethod.New(fixed, moving, parameter_object=maps, log_to_console=False)
    method.Update()
    itk.transformwrite([method.ConvertToItkTransform(method.GetCombinationTransform())], "elastix.h5")


def fireants():
    from fireants.io import BatchedImages, Image
    from fireants.registration.affine import AffineRegistration
    from fireants.registration.greedy import GreedyRegistration
    from fireants.registration.moments import MomentsRegistration

    images = [Image.load_file(name, device="cpu") for name in (FIXED, MOVING)]
    for image in images:
        image.array = image.array.float() / image.array.max()
    pair = [BatchedImages(image) for image in images]
    centres = MomentsRegistration(4, *pair)
    centres.optimize()
    affine = AffineRegistration([8, 4], [100, 50], *pair, init_rigid=centres.get_affine_init(), optimizer_lr=3e-3)
    affine.optimize()
    start = affine.get_affine_matrix().detach()
    # greedy's window and steps. Its own smoothing and rate gave 0.02 less Dice on the first pair.
    tuned = {"cc_kernel_size": 5, "smooth_warp_sigma": 0.4, "smooth_grad_sigma": 1.5, "optimizer_lr": 1.0}
    deformable = GreedyRegistration([4, 2, 1], [100, 50, 10], *pair, init_affine=start, **tuned)
    deformable.optimize()
    deformable.save_as_ants_transforms("fireants.nii")


_ANTS_FILES = ["ants1Warp.nii.gz", "ants0GenericAffine.mat"]
# How each runs, and the files that a fixed point then passes through.
PEERS = {
    "greedy": (greedy, ["greedy.nii", "greedy.ras"]),
    "greedy-nmi": (partial(greedy, "NMI"), ["greedy.nii", "greedy.ras"]),
    "ants": (syn, _ANTS_FILES),
    "ants-cc": (partial(syn, syn_metric="CC", syn_sampling=2, reg_iterations=(100, 50, 10)), _ANTS_FILES),
    "elastix": (elastix, ["elastix.h5"]),
    "fireants": (fireants, ["fireants.nii"]),
}

if __name__ == "__main__":
    PEERS[sys.argv[1]][0]()
