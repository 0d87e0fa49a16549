"""Array aliases."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]
Naturals = NDArray[np.uint32]  # as indices, they spare kernels the test for a negative one
