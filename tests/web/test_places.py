import io

import cv2
import httpx
import numpy as np
import pytest
from PIL import Image

import stainqc
from stainqc.testing import Blur, make_slide
from support.browsing import served


def detail(jpeg):
    """Fine structure as a share of all contrast, so that a darker crop does not have more."""
    grey = np.asarray(Image.open(io.BytesIO(jpeg)).convert("L"), np.float32)
    return cv2.Laplacian(cv2.GaussianBlur(grey, (0, 0), 1), cv2.CV_32F).std() / grey.std()


@pytest.mark.parametrize("real", [False, True])
def test_a_blurred_place_is_shown_blurred_beside_a_sharp_one(inbox, out, request, real):
    if real:
        slide = request.getfixturevalue("real_data") / "atlas" / "EAS3_PAMS3.svs"
    else:
        slide = make_slide(inbox / "a.tiff", width=3072, height=2048, blur=[Blur(0, 0, 0.5, 1)])
    stainqc.run(slide, out, stages="focus,artefacts", render=False)
    with served(out) as url, httpx.Client(base_url=url, timeout=60, trust_env=False) as http:
        places = http.get("/api/slides/1/places").json()
        own = next(each for each in places if "out of focus" in each["reason"])
        crops = ["crops/{x}/{y}.jpg".format(**point) for point in (*own["crops"], own["sound"])]
        *blurred, sharp = (detail(http.get(f"/api/slides/1/{crop}").content) for crop in crops)
        assert all(crop in http.get("/slides/1").text for crop in crops)
    assert len(blurred) == 2 and max(blurred) < sharp and min(blurred) < 0.7 * sharp
