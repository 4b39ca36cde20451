"""SVS, OME-TIFF and every other TIFF that is not one vendor's own, through tifffile."""
