"""The CycleGAN restorer of Venkatesh et al., and its training on unpaired slides."""
