"""The networks of the CycleGAN of Venkatesh et al., and their training on unpaired slides."""
