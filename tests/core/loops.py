"""The capsule mathematics again, in plain loops and float64, sharing no code with capslib."""

import math

import numpy as np


def vsquash(vector, k):
    size = math.sqrt(sum(x * x for x in vector))
    return np.array([k * size**2 / (1 + size**2) * x / size for x in vector])


def route(votes, iterations, coupling, k):
    images, children, parents, dimensions = votes.shape
    outputs = np.zeros((iterations, images, parents, dimensions))
    couplings = np.zeros((iterations, images, children, parents))
    for n in range(images):
        b = [[0.0] * parents for _ in range(children)]
        for r in range(iterations):
            for i in range(children):
                for j in range(parents):
                    couplings[r, n, i, j] = {
                        "softmax": math.exp(b[i][j]) / sum(math.exp(x) for x in b[i]),
                        "sigmoid": 1 / (1 + math.exp(-b[i][j])),
                        "uniform": 1 / parents,
                    }[coupling]
            for j in range(parents):
                s = sum(couplings[r, n, i, j] * votes[n, i, j] for i in range(children))
                outputs[r, n, j] = vsquash(s, k)
                for i in range(children):
                    b[i][j] += sum(votes[n, i, j] * outputs[r, n, j])
    return outputs, couplings


def votes(kernel, children):
    count, parents, dimensions, _ = kernel.shape
    result = np.zeros((len(children), count, parents, dimensions))
    for n, i, j in np.ndindex(result.shape[:3]):
        result[n, i, j] = kernel[i, j] @ children[n, i]
    return result


def margin_loss(labels, lengths):
    return np.array(
        [
            sum(
                max(0, 0.9 - x) ** 2 if j == label else 0.5 * max(0, x - 0.1) ** 2
                for j, x in enumerate(row)
            )
            for label, row in zip(labels, lengths, strict=True)
        ]
    )


def crossentropy_loss(labels, lengths):
    scores = [row[1] / sum(row) for row in lengths]
    pairs = zip(labels, scores, strict=True)
    return np.array([-(y * math.log(p) + (1 - y) * math.log(1 - p)) for y, p in pairs])


def gradient(function, point, step=1e-6):
    """Central differences of a scalar function."""
    result = np.zeros_like(point)
    for index in np.ndindex(point.shape):
        nudge = np.zeros_like(point)
        nudge[index] = step
        result[index] = (function(point + nudge) - function(point - nudge)) / (2 * step)
    return result
