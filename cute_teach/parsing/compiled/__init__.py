"""Reads C++ by compiling it with real CuTe. The compile stops at the PTX, and nothing is run.

After each declaration we add a call that describes it in comments of the PTX. The compiler works
out the types and folds the run-time integers, and `descriptions.py` builds the model's values.
"""
