"""Runs the generator of a CycleGAN after Venkatesh et al., for `method = "cyclegan"`."""
