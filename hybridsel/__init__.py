"""How few rows and columns does a neural network need, and which method finds them?"""

import lazy_loader

__version__ = "0.3.0"

# The names are in __init__.pyi. Each is imported on first use, so that the command line starts
# without Numba and scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
