"""The augmentations of Tellez et al., on batches of any device."""
