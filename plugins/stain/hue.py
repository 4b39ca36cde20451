"""A slide's place in the constellation plot of Tellez et al."""

import cv2
import numpy as np


def hue_and_saturation(colours: np.ndarray) -> dict[str, float]:
    """Mean and spread of both, for N × 3 colours. Hue is a share of the circle from red."""
    hsv = cv2.cvtColor(colours[None].astype(np.float32) / 255, cv2.COLOR_RGB2HSV)[0]
    hue, saturation = hsv[:, 0] / 360, hsv[:, 1]
    # The circle is cut at green, opposite H&E, so a stain redder than red has a hue above 1.
    hue = np.where(hue < 1 / 3, hue + 1, hue)
    return {
        "hue": float(hue.mean()),
        "hue_spread": float(hue.std()),
        "saturation": float(saturation.mean()),
        "saturation_spread": float(saturation.std()),
    }
