"""The settings of a training run."""

from __future__ import annotations

from dataclasses import dataclass

from attgan.settings import DEVICES, check_settings, setting


@dataclass(frozen=True)
class Recipe:
    minutes: float = setting(60.0, "how long to train", limits=(0.01, 1e6))
    warm_up: float = setting(0.5, "share of the time spent on one generator, without the GAN", limits=(0, 0.95))
    spacing: float = setting(2.0, "the voxel size to train at, in mm", limits=(0.001, 100))
    learning_rate: float = setting(3e-3, "the generators' first learning rate", limits=(0, 1))
    difference_weight: float = setting(4.0, "weight of the squared intensity difference", limits=(0, 100))
    bending_weight: float = setting(1.0, "weight of the field's bending", limits=(0, 100))
    volume_weight: float = setting(0.1, "weight of the squared log Jacobian", limits=(0, 100))
    cycle_weight: float = setting(0.5, "weight of the L1 error of a twice-warped image", limits=(0, 100))
    adversarial_weight: float = setting(0.002, "weight of the discriminators' verdict", limits=(0, 100))
    validation_share: float = setting(0.1, "share of the scans, last by name, that is held out", limits=(0, 0.5))
    bfloat16: bool = setting(False, "mixed precision; faster only on processors that have it built in")
    seed: int = setting(0, "seed of the first weights and of the drawn pairs", limits=(0, 2**31))
    device: str = setting("auto", "where to compute; auto takes a GPU if there is one", choices=DEVICES)
    credit: str = setting("", "source and terms of the training scans, stored in the model")

    def __post_init__(self) -> None:
        check_settings(self)
