"""FCNet as Sheikhjafari et al. published it: a dense 2D field from each frame to the next, and no other smoothing."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from attgan.job import Tick
from attgan.kernels import Kernels
from attgan.kernels.bridge import to_tensor
from attgan.kernels.reference import warp_batch
from attgan.methods.fcnet.fit import FieldOf
from attgan.methods.fcnet.frames import FrameSeries
from attgan.methods.fcnet.network import LATENT_SIZE, Network
from attgan.settings import Settings

STEPS, BATCH, RATE = 2000, 10, 1e-3
WIDTH = 64  # the paper leaves it open


@torch.enable_grad()
def fit_published(series: FrameSeries, settings: Settings, kernels: Kernels, tick: Tick) -> FieldOf:
    frames, parts, *shape = series.frames.shape
    # Each frame but the reference is matched by the one before it. The first follows the last, as in a cycle.
    others = series.others
    device = kernels.device
    random = torch.Generator().manual_seed(0)
    fixed, moving = (series.frames[[(it - back) % frames for it in others]].flatten(0, 1)[:, None] for back in (0, 1))
    latents = torch.randn(len(fixed), LATENT_SIZE, generator=random)
    network = Network(latents, WIDTH, 2 * shape[0] * shape[1], device, starts_still=False)

    def fields(images: Tensor) -> Tensor:
        return network.output(network.features()[images]).unflatten(1, (2, *shape))

    batches = torch.stack([torch.randperm(len(fixed), generator=random)[:BATCH] for _ in range(STEPS)]).to(device)
    for step, images in enumerate(batches):
        tick(step / STEPS)
        misses = (warp_batch(moving[images], fields(images)) - fixed[images])[:, 0] * series.weight[images % parts]
        mismatch = misses.abs().mean() if settings.difference == "absolute" else misses.square().mean()
        network.descend(mismatch + settings.weight_penalty * network.mean_square_weight(), RATE, (0.9, 0.999))

    to_previous = fields(torch.arange(len(fixed), device=device)).detach().split(parts)
    to_reference = {series.reference: kernels.zero_field(series.grid.shape)}
    fade = to_tensor(np.outer(*series.region.fades), device)
    for count in range(1, frames):
        frame = (series.reference + count) % frames
        link = series.as_steps(to_previous[others.index(frame)] * fade)
        to_reference[frame] = kernels.compose(to_reference[(frame - 1) % frames], link)
    return to_reference.__getitem__
