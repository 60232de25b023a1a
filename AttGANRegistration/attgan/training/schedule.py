"""Where a run stands, and what follows from that: its phase, its learning rate and its end. All follow the clock."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from attgan.training.recipe import Recipe

_RAMP_STEPS = 20
_HALVINGS = (0.4, 0.6)


@dataclass
class History:
    seconds: float = 0.0
    warm_up_steps: int = 0
    adversarial_steps: int = 0
    adversarial_seconds: float = 0.0
    log: list[dict[str, float]] = field(default_factory=list)

    @property
    def steps(self) -> int:
        return self.warm_up_steps + self.adversarial_steps

    def share(self, recipe: Recipe) -> float:
        return min(self.seconds / (60 * recipe.minutes), 1)

    def warming_up(self, recipe: Recipe) -> bool:
        return self.share(recipe) < recipe.warm_up and not self.adversarial_steps

    def learning_rate(self, recipe: Recipe) -> float:
        share = self.share(recipe)
        if recipe.preset == "published":
            return recipe.learning_rate / 2 ** sum(share >= point for point in _HALVINGS)
        ramp = min(((self.warm_up_steps if self.warming_up(recipe) else self.adversarial_steps) + 1) / _RAMP_STEPS, 1)
        return recipe.learning_rate * ramp * (0.51 + 0.49 * math.cos(math.pi * share))

    def stalled(self, recipe: Recipe) -> bool:
        """Whether the GAN has gone too long without a better match: of held-out pairs, or else of training pairs."""
        rows = [row for row in self.log if "discriminator" in row]
        best = max(rows, key=lambda row: row.get("validation_match", row.get("training_match", 0)), default=None)
        waited = rows[-1]["minutes"] - best["minutes"] if best else 0
        return recipe.patience < 1 and waited > recipe.patience * recipe.minutes

    def finished(self, recipe: Recipe) -> bool:
        return self.adversarial_steps > 0 and (self.share(recipe) == 1 or self.stalled(recipe))
