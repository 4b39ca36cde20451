"""The recipe of the network that tells stains apart."""
