"""The four validations of Venkatesh et al., on any restorer."""
