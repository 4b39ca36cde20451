"""The recipe for the network that finds tissue and ink."""
