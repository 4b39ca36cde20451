"""A notifier: posts each finished slide as JSON to the address in LAB_SYSTEM_URL, if that is set.

It sends the file's name, which can identify a patient. LAB_SYSTEM_TOKEN is sent as a bearer token.
"""

import json
import os
from pathlib import Path
from urllib.request import Request, urlopen

from stainqc import Report, hookimpl

TIMEOUT_SECONDS = 10


@hookimpl
def stainqc_slide_finished(report: Report, folder: Path) -> None:
    if not (url := os.environ.get("LAB_SYSTEM_URL")):
        return
    message = {
        "barcode": Path(report.slide.name).stem,
        "state": report.state,
        "verdict": report.verdict,
        "reasons": report.reasons,
        "results": str(folder),
    }
    request = Request(url, json.dumps(message).encode(), {"Content-Type": "application/json"})
    if token := os.environ.get("LAB_SYSTEM_TOKEN"):
        request.add_unredirected_header("Authorization", f"Bearer {token}")
    # stainqc logs an error that is raised here, and carries on.
    urlopen(request, timeout=TIMEOUT_SECONDS).close()
