"""Array types. Their annotations give kernels their signatures and messages their wire layout.

The digit is the number of dimensions. Only an `Out` array may be written by a kernel.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Layout:
    """A C-contiguous array's element type and rank."""

    dtype: str
    ndim: int
    writable: bool = False


Floats = NDArray[np.float64]

Floats1 = Annotated[Floats, Layout("float64", 1)]
Floats2 = Annotated[Floats, Layout("float64", 2)]
Floats3 = Annotated[Floats, Layout("float64", 3)]
Singles1 = Annotated[NDArray[np.float32], Layout("float32", 1)]
Singles2 = Annotated[NDArray[np.float32], Layout("float32", 2)]
Singles3 = Annotated[NDArray[np.float32], Layout("float32", 3)]
Ints1 = Annotated[NDArray[np.int64], Layout("int64", 1)]
Ints2 = Annotated[NDArray[np.int64], Layout("int64", 2)]
Bytes1 = Annotated[NDArray[np.uint8], Layout("uint8", 1)]
Bytes2 = Annotated[NDArray[np.uint8], Layout("uint8", 2)]
Bytes3 = Annotated[NDArray[np.uint8], Layout("uint8", 3)]

OutFloats1 = Annotated[Floats, Layout("float64", 1, writable=True)]
OutFloats2 = Annotated[Floats, Layout("float64", 2, writable=True)]
OutFloats3 = Annotated[Floats, Layout("float64", 3, writable=True)]
OutSingles1 = Annotated[NDArray[np.float32], Layout("float32", 1, writable=True)]
OutSingles2 = Annotated[NDArray[np.float32], Layout("float32", 2, writable=True)]
OutSingles3 = Annotated[NDArray[np.float32], Layout("float32", 3, writable=True)]
OutBytes1 = Annotated[NDArray[np.uint8], Layout("uint8", 1, writable=True)]
OutBytes3 = Annotated[NDArray[np.uint8], Layout("uint8", 3, writable=True)]
