"""Names for the kinds of NumPy array that the package passes around."""

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]  # offsets, addresses, thread numbers
Bools = NDArray[np.bool_]  # masks
Bytes = NDArray[np.uint8]  # raw memory
Array = NDArray[np.generic]  # elements of any type

# In the simulator all threads run at once, so a value that differs between them is an array.
IntOrArray = int | Ints
BoolOrArray = bool | Bools
