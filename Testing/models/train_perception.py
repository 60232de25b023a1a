"""Trains the perceptual network in random contrasts, and prints its Dice on the last ten scans.

    python Testing/models/train_perception.py IXI_FOLDER OUT.safetensors [--dimensions 2] [--steps N] [--start-from F]

The folder holds T1 heads at 2 mm, each with a NAME_labels.nii.gz of MUSE labels.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch.nn import functional

from attgan import __version__, io
from attgan.geometry import Volume
from attgan.images.intensity import intensity_range, scale_intensities
from attgan.kernels import kernels_for, taps
from attgan.kernels.bridge import to_tensor
from attgan.methods import weights
from attgan.methods.grids import working_grid
from attgan.methods.perceptual.network import CLASSES, SPACING, Perception
from attgan.methods.resampling import resample_labels
from attgan.training.augment import atrophy, depth, swelling
from attgan.training.contrasts import other_contrast, thick_slices

MUSE_LABELS = {
    "ventricles": (4, 11, 49, 50, 51, 52),
    "cortex": range(100, 208),
    "white matter": range(81, 96),
    "cerebellar cortex": (38, 39, 71, 72, 73),
    "cerebellar white matter": (40, 41),
    "brain stem": (35,),
    "ventral diencephalon": (61, 62, 75, 76),
    "thalamus": (59, 60),
    "caudate": (23, 30, 36, 37),
    "putamen": (57, 58),
    "pallidum": (55, 56),
    "hippocampus": (47, 48),
    "amygdala": (31, 32),
}
VENTRICLES, CORTEX, WHITE = (CLASSES.index(name) for name in ("ventricles", "cortex", "white matter"))
CREDIT = (
    "IXI data set, https://brain-development.org/ixi-dataset/, CC BY-SA 3.0; "
    "tissue classes merged from model-labelled maps (DLMUSE, of CBICA's NiChart)"
)
HELD_OUT = 10
OTHER_CONTRASTS, SWOLLEN, WASTED, ELSEWHERE = 0.55, 0.3, 0.35, 0.15  # shares of the patches
BATCH = {3: (3, (48, 48, 48)), 2: (8, (1, 80, 80))}
KERNELS = kernels_for(torch.device("cpu"))


def read_scan(labels_path):
    """The head, on the scale that suits its brain, and its classes, in a box around the brain."""
    labels, image = io.read_labels(labels_path), io.read_volume(str(labels_path).replace("_labels", ""))
    table = np.zeros(256, np.uint8)
    for name, values in MUSE_LABELS.items():
        table[list(values)] = CLASSES.index(name)
    classes = Volume(table[labels.array.astype(int)], labels.grid)
    scaled = scale_intensities(image, intensity_range(Volume(image.array * (classes.array > 0), image.grid)))
    grid = working_grid(scaled, SPACING)
    head, classes = (resample_labels(volume, grid, KERNELS).array for volume in (scaled, classes))
    return described(to_tensor(head), to_tensor(classes).byte())


def described(head, classes):
    """With some places in the brain, the local brightness of white matter, and each tissue's beside that."""
    white = (classes == WHITE).float()
    sums, weight = blur(torch.stack([white * head, white]), 8)
    local = (sums + 0.003 * head[white > 0].mean()) / (weight + 0.003)
    levels = tuple(float((head / local)[classes == it].median()) for it in (VENTRICLES, CORTEX, WHITE))
    return head, classes, np.argwhere(classes.numpy())[::20], local.half(), levels


def swollen(scan, random):
    head, classes = scan[:2]
    field = swelling((classes == VENTRICLES).float(), random, KERNELS)
    places = KERNELS.nearest(head.shape, field, np.eye(4)).clip(0)
    return described(KERNELS.warp(head, field), classes.flatten()[places])


def blur(stack, sigma):
    return KERNELS.smooth(stack, [taps.gaussian(sigma)] * 3)


def smooth_noise(channels, shape, sigma, random):
    knots = to_tensor(random.normal(0, sigma, (channels, 5, 5, 5)))
    return KERNELS.resample(knots, shape, np.diag([*[4 / max(shape)] * 3, 1]))


def draw_patch(scan, shape, random):
    """A patch in a random pose, shape, stripping, contrast, sharpness and noise; and each class's share of it."""
    head, classes, brain, local, levels = scan
    turn = Rotation.from_rotvec(random.normal(0, 0.18, 3)) if shape[0] > 1 else Rotation.random(random_state=random)
    pose = np.eye(4)
    pose[:3, :3] = turn.as_matrix() * np.exp(random.normal(0, 0.06, 3)) * (1, 1, random.choice((-1, 1)))
    centre = 0.3 * brain.mean(0) + 0.7 * random.choice(brain)
    if elsewhere := random.random() < ELSEWHERE:  # or it takes the tongue and the neck for brain
        places = random.integers(0, head.shape, (40, 3))
        centre = max(places, key=lambda place: (head[tuple(place)] > 0.2) * np.linalg.norm(place - brain.mean(0)))
    pose[:3, 3] = centre - pose[:3, :3] @ (np.array(shape) - 1) / 2
    shares = [classes == number for number in range(1, len(CLASSES))]
    patch = KERNELS.sample(torch.stack([head, local.float(), *shares]), smooth_noise(3, shape, 1.2, random), pose)
    image, local, shares = patch[:1], patch[1:2], patch[2:]
    around = (blur(shares.sum(0, keepdim=True), random.uniform(0.8, 1.6)) * 4).clamp(0, 1)
    if random.random() < WASTED:
        lost = atrophy(shares[CORTEX - 1], depth(patch[1:], KERNELS), random, KERNELS)
        shares[CORTEX - 1] -= lost
        image = image.lerp(local * levels[0], lost)
    mask = shares.sum(0, keepdim=True)

    # Interpolation has blurred the patch, and a scan reduced from smaller voxels is sharper than that.
    image = image.lerp(blur(image, 1), random.uniform(-0.9, 0.6)).clamp(0, 1)
    other = random.random() < OTHER_CONTRASTS
    if other or random.random() < 0.5:
        image = other_contrast(image / local, around, levels, random, "" if other else "T1") * random.uniform(0.75, 1)
        gains = to_tensor(random.normal(0, 0.06, len(shares)))  # nuclei differ in iron and myelin
        image *= 1 + (gains[:, None, None, None] * shares).sum(0)
    else:
        curve = np.cumsum([0, *np.exp(random.normal(0, 0.3, 5))])
        values = image.numpy() ** np.exp(random.normal(0, 0.2))
        image = to_tensor(np.interp(values, np.linspace(0, 1, 6), curve / curve[-1]))
    if random.random() < 0.4:
        image *= 1 + lesions(shares, random) * (random.uniform(0.2, 1.2) if other else random.uniform(-0.45, -0.1))
    if random.random() < (0.55 if other else 0.1):
        image = thick_slices(image[0], random, KERNELS)[None]
    image *= smooth_noise(1, shape, 0.08, random).exp()
    image += to_tensor(random.standard_normal(tuple(image.shape), np.float32)) * random.uniform(0, 0.03)
    stripping = 1 if elsewhere else random.random()
    if stripping < 0.3:
        image *= mask
    elif stripping < 0.5:
        image *= around
    else:  # fat is brighter than the brain, so a whole head's brain is darker once scaled
        image *= random.uniform(0.3 if other else 0.45, 1)
    return image[0].clamp(0, 1), torch.cat([1 - mask, shares]).clamp(0, 1)


def lesions(shares, random):
    """Patches of white matter, most of them next to the ventricles, as they come with age."""
    blobs = blur(to_tensor(random.standard_normal((1, *shares.shape[1:]), np.float32)), random.uniform(1, 2.5))
    near = blur(shares[VENTRICLES - 1][None], 3) * random.uniform(2, 14)
    return (blobs / blobs.std() + near - 2.5).clamp(0, 1) * shares[WHITE - 1]


def loss(logits, shares):
    likelihoods, voxels = logits.softmax(1), (0, 2, 3, 4)
    dice = (2 * (likelihoods * shares).sum(voxels) + 50) / ((likelihoods**2 + shares**2).sum(voxels) + 50)
    return functional.cross_entropy(logits, shares) + 1 - dice.mean()


def held_out_dice(network, scans):
    rows = []
    for head, classes, *_ in scans:
        with torch.no_grad():
            found = network((head * (classes > 0))[None])[0].argmax(0)
        pairs = [(found == number, classes == number) for number in range(1, len(CLASSES))]
        rows.append([float(2 * (a & b).sum() / (a.sum() + b.sum())) for a, b in pairs])
    return dict(zip(CLASSES[1:], np.mean(rows, 0).round(3).tolist(), strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--dimensions", type=int, choices=(2, 3), default=3)
    parser.add_argument("--steps", type=int, default=2500)
    parser.add_argument("--learning-rate", type=float, default=8e-3)
    parser.add_argument("--start-from", type=Path, help="a network whose layers are taken over, as far as they fit")
    parser.add_argument("--bfloat16", action="store_true", help="faster on processors that have it built in")
    arguments, random = parser.parse_args(), np.random.default_rng(0)
    scans = [read_scan(path) for path in sorted(arguments.data.glob("*_labels.nii.gz"))]
    training, (count, shape) = scans[:-HELD_OUT], BATCH[arguments.dimensions]
    aged = [swollen(scan, random) for scan in training]
    torch.manual_seed(0)
    network = Perception(arguments.dimensions).to(memory_format=torch.channels_last_3d)
    if arguments.start_from:
        own, stored = network.state_dict(), weights.read_tensors(arguments.start_from)[0]
        network.load_state_dict(own | {name: stored[name] for name in own if stored[name].shape == own[name].shape})
    optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.99))
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, arguments.learning_rate, arguments.steps, pct_start=0.1)
    started = time.monotonic()
    for step in range(arguments.steps):
        # The statistics of a few patches tell of their contrast, and a scan in use comes without them.
        network.train(step < 0.65 * arguments.steps)
        drawn = [(aged if random.random() < SWOLLEN else training)[random.integers(len(aged))] for _ in range(count)]
        patches = [draw_patch(scan, shape, random) for scan in drawn]
        images, shares = map(torch.stack, zip(*patches, strict=True))
        with torch.autocast("cpu", torch.bfloat16, enabled=arguments.bfloat16):
            logits = network(images)
        optimiser.zero_grad()
        (cost := loss(logits.contiguous(), shares)).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()
        if step % 100 == 20:
            print(f"step {step}  loss {cost.item():.3f}  {time.monotonic() - started:.0f} s", flush=True)
    dice = held_out_dice(network.eval(), scans[-HELD_OUT:])
    description = {
        "architecture": {"name": "perceptual U-Net", "dimensions": arguments.dimensions, "classes": CLASSES},
        "recipe": {"steps": arguments.steps, "start_from": arguments.start_from and arguments.start_from.name},
        "training_data": {"scans": len(training), "held_out": HELD_OUT, "credit": CREDIT},
        "history": {"seconds": time.monotonic() - started, "held_out_dice": dice},
        "attgan_version": __version__,
    }
    weights.write_tensors(arguments.output, network.state_dict(), description)
    print(dice)


if __name__ == "__main__":
    main()
