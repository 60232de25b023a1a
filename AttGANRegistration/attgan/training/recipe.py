"""The settings of a training run."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from attgan.errors import InputError
from attgan.settings import DEVICES, fill_settings, setting

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "published": {
        "warm_up": 0.0,
        "learning_rate": 1e-4,
        "batch": 2,
        "patience": 0.1,
        "difference_weight": 0.0,
        "volume_weight": 0.0,
        "perceptual_weight": 0.1,
    },
}
_FINE_TUNING_RATE = 5e-4


@dataclass(frozen=True, init=False)
class Recipe:
    """A preset's values, with any others that are given on top."""

    preset: str = setting("default", "published is the thesis's U-Net, schedule and losses", choices=tuple(PRESETS))
    dimensions: int = setting(3, "2 trains the published networks on the slices of cines", limits=(2, 3))
    start_from: str = setting("", "a model file to fine-tune, or the word shipped")
    minutes: float = setting(60.0, "how long to train", limits=(0.01, 1e6))
    warm_up: float = setting(0.5, "share of the time spent before the adversarial game begins", limits=(0, 0.95))
    patience: float = setting(1.0, "stop the GAN after this share of the time without a gain", limits=(0, 1))
    spacing: float = setting(2.0, "the voxel size to train at, in mm", limits=(0.001, 100))
    batch: int = setting(1, "pairs in each step of each process", limits=(1, 1024))
    learning_rate: float = setting(3e-3, "the generators' first learning rate", limits=(0, 1))
    attention: bool = setting(True, "gate the skip connections, and in the default generator attend over shifts")
    # It tells a dark cavity from tissue, where correlation cannot.
    difference_weight: float = setting(4.0, "weight of the squared intensity difference", limits=(0, 100))
    # The thesis has no bending term, and gives no adversarial weight.
    bending_weight: float = setting(1.0, "weight of the field's bending", limits=(0, 100))
    volume_weight: float = setting(0.1, "weight of the squared log Jacobian", limits=(0, 100))
    perceptual_weight: float = setting(1.0, "weight of the distance between perceptual features", limits=(0, 100))
    attention_weight: float = setting(0.02, "weight of the attention's cross-entropy over shifts", limits=(0, 100))
    label_weight: float = setting(
        0.0, "weight of the labels' overlap; with 0 they serve only as masks", limits=(0, 100)
    )
    cycle_weight: float = setting(0.5, "weight of the L1 error of a twice-warped image", limits=(0, 100))
    adversarial_weight: float = setting(0.002, "weight of the discriminators' verdict", limits=(0, 100))
    validation_share: float = setting(0.1, "share of the scans, last by name, that is held out", limits=(0, 0.5))
    bfloat16: bool = setting(False, "mixed precision on a CPU too; faster only on those that have it built in")
    seed: int = setting(0, "seed of the first weights and of the drawn pairs", limits=(0, 2**31))
    device: str = setting("auto", "where to compute; auto takes a GPU if there is one", choices=DEVICES)
    credit: str = setting("", "source and terms of the training scans, stored in the model")

    def __init__(self, preset: str = "default", **changes: Any) -> None:
        values = dict(PRESETS.get(preset, {}))
        if changes.get("start_from"):
            values.setdefault("learning_rate", _FINE_TUNING_RATE)  # Fine-tuning starts more gently.
        fill_settings(self, {"preset": preset, **values, **changes})
        if self.dimensions == 2 and self.preset != "published":
            raise InputError("only the published networks come in 2 dimensions; choose the preset published")
        if self.label_weight and self.preset == "published":
            raise InputError("the published networks have no loss on labels; leave the label weight at 0")

    @classmethod
    def from_preset(cls, preset: str = "default", **changes: Any) -> Recipe:
        return cls(preset, **changes)
