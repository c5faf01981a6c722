"""`make bench`. The method is in docs/performance.md."""

import capslib  # noqa: F401  (its TensorFlow settings must precede the first import of Keras)
