"""Trains the perceptual network on coarse tissue classes, and prints its Dice on the last ten scans.

    python Testing/models/train_perception.py IXI_FOLDER OUT.safetensors [--dimensions 2] [--steps N] [--bfloat16]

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
from attgan.methods.layers import padded
from attgan.methods.perceptual.network import CLASSES, LAYER, SPACING, SUMMARY_CHANNELS, Perception
from attgan.methods.resampling import resample_labels

MUSE_LABELS = {
    "ventricles": (4, 11, 49, 50, 51, 52),
    "cortex": range(100, 208),
    "white matter": (40, 41, *range(81, 96)),
    "deep grey matter": (23, 30, 31, 32, 36, 37, 47, 48, 55, 56, 57, 58, 59, 60, 75, 76),
    "cerebellar cortex": (38, 39, 71, 72, 73),
    "brain stem": (35, 61, 62),
}
CREDIT = (
    "IXI data set, https://brain-development.org/ixi-dataset/, CC BY-SA 3.0; "
    "tissue classes merged from model-labelled maps (DLMUSE, of CBICA's NiChart)"
)
HELD_OUT = 10
BATCH = {3: (2, (48, 48, 48)), 2: (8, (1, 80, 80))}
KERNELS = kernels_for(torch.device("cpu"))


def read_scan(labels_path):
    """The head, on the scale that suits its brain, and its classes, in a box around the brain."""
    labels, image = io.read_labels(labels_path), io.read_volume(str(labels_path).replace("_labels", ""))
    table = np.zeros(256, np.uint8)
    for name, values in MUSE_LABELS.items():
        table[list(values)] = CLASSES.index(name)
    classes = Volume(table[labels.array.astype(int)], labels.grid)
    grid = working_grid(classes, SPACING, margin=12)
    scaled = scale_intensities(image, intensity_range(Volume(image.array * (classes.array > 0), image.grid)))
    head, classes = (resample_labels(volume, grid, KERNELS).array for volume in (scaled, classes))
    return to_tensor(head), to_tensor(classes).byte(), np.argwhere(classes)[::20]


def blur(stack, sigma):
    return KERNELS.smooth(stack, [taps.gaussian(sigma)] * 3)


def smooth_noise(channels, shape, sigma, random):
    knots = to_tensor(random.normal(0, sigma, (channels, 5, 5, 5)))
    return KERNELS.resample(knots, shape, np.diag([*[4 / max(shape)] * 3, 1]))


def draw_patch(scan, shape, random):
    """A patch in a random pose, shape, stripping, contrast, sharpness and noise; and each class's share of it."""
    head, classes, brain = scan
    turn = Rotation.from_rotvec(random.normal(0, 0.18, 3)) if shape[0] > 1 else Rotation.random(random_state=random)
    pose = np.eye(4)
    pose[:3, :3] = turn.as_matrix() * np.exp(random.normal(0, 0.06, 3)) * (1, 1, random.choice((-1, 1)))
    centre = 0.3 * brain.mean(0) + 0.7 * random.choice(brain)
    pose[:3, 3] = centre - pose[:3, :3] @ (np.array(shape) - 1) / 2
    shares = [classes == number for number in range(1, len(CLASSES))]
    patch = KERNELS.sample(torch.stack([head, *shares]), smooth_noise(3, shape, 1.2, random), pose)
    image, shares = patch[:1], patch[1:]
    mask = shares.sum(0, keepdim=True)

    # Interpolation has blurred the patch, and a scan reduced from smaller voxels is sharper than that.
    image = image.lerp(blur(image, 1), random.uniform(-0.9, 0.6)).clamp(0, 1)
    curve = np.cumsum([0, *np.exp(random.normal(0, 0.3, 5))])
    image = to_tensor(
        np.interp(image.numpy() ** np.exp(random.normal(0, 0.2)), np.linspace(0, 1, 6), curve / curve[-1])
    )
    image *= smooth_noise(1, shape, 0.08, random).exp()
    image += to_tensor(random.standard_normal(tuple(image.shape), np.float32)) * random.uniform(0, 0.03)
    stripping = random.random()
    if stripping < 0.5:
        image *= mask
    elif stripping < 0.7:
        image *= (blur(mask, 1) * 4).clamp(0, 1)
    else:  # fat is brighter than the brain, so a whole head's brain is darker once scaled
        image *= random.uniform(0.45, 1)
    return image[0].clamp(0, 1), torch.cat([1 - mask, shares]).clamp(0, 1)


def loss(logits, shares):
    likelihoods, voxels = logits.softmax(1), (0, 2, 3, 4)
    dice = (2 * (likelihoods * shares).sum(voxels) + 50) / ((likelihoods**2 + shares**2).sum(voxels) + 50)
    return functional.cross_entropy(logits, shares) + 1 - dice.mean()


@torch.no_grad()
def fit_summary(network, scans):
    """The layer's first principal components within the brain, partly whitened, with a total variance of a half."""
    samples = []
    for head, classes, _ in scans:
        layer = network((head * (classes > 0))[None], LAYER)[0]
        inside = functional.interpolate(padded(classes[None, None], network.dimensions, 8), layer.shape[1:])[0, 0] > 0
        samples.append(layer[:, inside])
    samples = torch.cat(samples, 1)
    variances, components = (part[..., -SUMMARY_CHANNELS:] for part in torch.linalg.eigh(samples.cov()))
    projection = (components / variances**0.25).T.flip(0) * (0.5 / variances.sqrt().sum()).sqrt()
    network.summary.weight.copy_(projection[..., None, None, None])
    network.summary.bias.copy_(-projection @ samples.mean(1))


def held_out_dice(network, scans):
    rows = []
    for head, classes, _ in scans:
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
    parser.add_argument("--bfloat16", action="store_true", help="faster on processors that have it built in")
    arguments, random = parser.parse_args(), np.random.default_rng(0)
    scans = [read_scan(path) for path in sorted(arguments.data.glob("*_labels.nii.gz"))]
    training, (count, shape) = scans[:-HELD_OUT], BATCH[arguments.dimensions]
    torch.manual_seed(0)
    network = Perception(arguments.dimensions).to(memory_format=torch.channels_last_3d)
    optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.99))
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, arguments.steps, pct_start=0.1)
    started = time.monotonic()
    for step in range(arguments.steps):
        patches = [draw_patch(training[index], shape, random) for index in random.choice(len(training), count)]
        images, shares = map(torch.stack, zip(*patches, strict=True))
        with torch.autocast("cpu", torch.bfloat16, enabled=arguments.bfloat16):
            logits = network(images)
        optimiser.zero_grad()
        (cost := loss(logits.contiguous(), shares)).backward()
        optimiser.step()
        schedule.step()
        if step % 100 == 20:
            print(f"step {step}  loss {cost.item():.3f}  {time.monotonic() - started:.0f} s", flush=True)
    fit_summary(network.eval(), training[:10])
    dice = held_out_dice(network, scans[-HELD_OUT:])
    description = {
        "architecture": {"name": "perceptual U-Net", "dimensions": arguments.dimensions, "classes": CLASSES},
        "recipe": {"steps": arguments.steps},
        "training_data": {"scans": len(training), "held_out": HELD_OUT, "credit": CREDIT},
        "history": {"seconds": time.monotonic() - started, "held_out_dice": dice},
        "attgan_version": __version__,
    }
    weights.write_tensors(arguments.output, network.state_dict(), description)
    print(dice)


if __name__ == "__main__":
    main()
