"""C++ kernels that hold the PTX simulator to a GPU: right ones, and mistakes to plant in them."""
