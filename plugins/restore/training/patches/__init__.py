"""Inked and clean patches of a lab's slides, for the CycleGAN and for the evaluation."""
