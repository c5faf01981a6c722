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
        kernels = ops.unstack(ops.reshape(self.kernel, (J, D, E * I)))

        def total(weighted: Tensor, kernel: Tensor) -> Tensor:
            return ops.matmul(ops.reshape(weighted, (-1, E * I)), ops.transpose(kernel))

        def agreement(output: Tensor, kernel: Tensor) -> Tensor:
            wanted = ops.reshape(ops.matmul(output, kernel), (-1, E, I))
            return ops.sum(wanted * children, axis=1, keepdims=True)

        # All logits start at zero, so one number couples every pair.
        first = couple(ops.zeros((J,), self.compute_dtype), self.coupling)[0]
        totals = total(children, ops.reshape(self.kernel, (J * D, E * I)))
        outputs = vsquash(first * ops.reshape(totals, (-1, J, D)), self.k)

        # Agreement is linear in v, so the logits are the agreement with the sum of the outputs.
        so_far = outputs
        for _ in range(self.iterations - 1):
            logits = ops.stack(list(map(agreement, ops.unstack(so_far, axis=1), kernels)))
            couplings = ops.unstack(couple(logits, self.coupling, parent_axis=0))  # J × (B, 1, I)
            totals = list(map(total, [coupling * children for coupling in couplings], kernels))
            outputs = vsquash(ops.stack(totals, axis=1), self.k)
            so_far = so_far + outputs
        return outputs
