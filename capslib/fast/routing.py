"""Routing with the children on the last axis, compiled as one function.

The plain form sums over short axes (16 numbers, 2 parents), which a CPU does slowly. With votes
of shape (B, J, D, I), both sums of an iteration are matrix products along the long axis I.
"""

from keras import ops

from capslib.capsules import ClassCapsules, couple, vsquash
from capslib.capsules.layers import register
from capslib.capsules.squashing import Tensor
from capslib.fast.compiling import compiled


@register
class FastClassCapsules(ClassCapsules):
    def build(self, shape: tuple) -> None:
        super().build(shape)
        self.route = compiled(vote_and_route)  # anew, in case a student has edited `squash`

    def call(self, children: Tensor) -> Tensor:
        kernel = ops.reshape(self.kernel, self.kernel.shape)  # a tensor, not a variable; no copy
        return self.route(self.flatten(children), kernel, self.iterations, self.coupling, self.k)


def vote_and_route(
    children: Tensor, kernel: Tensor, iterations: int, coupling: str, k: float
) -> Tensor:
    """children (B, I, E) and kernel (I, J, D, E) -> the last iteration's outputs (B, J, D)."""
    I, J, D, E = kernel.shape  # noqa: E741
    matrices = ops.swapaxes(ops.reshape(kernel, (I, J * D, E)), 1, 2)
    votes = ops.matmul(ops.swapaxes(children, 0, 1), matrices)  # (I, B, J·D)
    votes = ops.reshape(ops.transpose(ops.reshape(votes, (I, -1))), (-1, J, D, I))

    # All logits start at zero, so one number couples every pair.
    first = couple(ops.zeros((J,), ops.dtype(votes)), coupling)[0]
    so_far = outputs = vsquash(first * ops.sum(votes, axis=-1), k)
    for _ in range(iterations - 1):
        # Agreement is linear in v, so the logits are the agreement with the sum of the outputs.
        couplings = couple(ops.matmul(so_far[:, :, None], votes), coupling, parent_axis=1)
        outputs = vsquash(ops.matmul(couplings, ops.swapaxes(votes, 2, 3))[:, :, 0], k)
        so_far = so_far + outputs
    return outputs
