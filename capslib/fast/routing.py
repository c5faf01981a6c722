"""Routing that never builds the votes.

The votes û = W u are the largest tensor in routing, and they are only ever summed:

    s_j       = Σ_i c_ij (W_ij u_i) = W_j (c_j ⊙ u)
    agreement = (W_ij u_i) · v_j    = u_i · (W_ijᵀ v_j)

On the right, each is one large matrix product for each parent.
"""

from keras import ops

from capslib.capsules import ClassCapsules, couple, vsquash
from capslib.capsules.layers import register
from capslib.capsules.squashing import Tensor


@register
class FactoredClassCapsules(ClassCapsules):
    def call(self, children: Tensor) -> Tensor:
        J, D, E, I = self.kernel.shape  # noqa: E741
        children = ops.transpose(self.flatten(children), (0, 2, 1))  # (B, E, I)
        kernel = ops.reshape(self.kernel, (J, D, E * I))

        # All logits start at zero, so one number couples every pair.
        first = couple(ops.zeros((J,), self.compute_dtype), self.coupling)[0]
        totals = ops.einsum("bn,jdn->jbd", ops.reshape(children, (-1, E * I)), kernel)
        outputs = vsquash(first * totals, self.k)  # (J, B, D)

        # Agreement is linear in v, so the logits are the agreement with the sum of outputs.
        earlier = outputs
        for _ in range(self.iterations - 1):
            wanted = ops.reshape(ops.einsum("jbd,jdn->jbn", earlier, kernel), (J, -1, E, I))
            logits = ops.sum(wanted * children, axis=2, keepdims=True)  # (J, B, 1, I)
            coupled = couple(logits, self.coupling, parent_axis=0) * children
            totals = ops.einsum("jbn,jdn->jbd", ops.reshape(coupled, (J, -1, E * I)), kernel)
            outputs = vsquash(totals, self.k)
            earlier = earlier + outputs
        return ops.transpose(outputs, (1, 0, 2))
