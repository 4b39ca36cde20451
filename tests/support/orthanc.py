"""A real Orthanc with DICOMweb, of the tests' own."""

import json
import subprocess
from contextlib import suppress

import httpx

from . import required_program, wait_until
from .postgres import free_port

PASSWORD = "hunter22"


class Orthanc:
    def __init__(self, folder):
        self._program, port = required_program("Orthanc", "/usr/sbin"), free_port()
        self._settings = folder / "orthanc.json"
        settings = {
            "StorageDirectory": str(folder),
            "IndexDirectory": str(folder),
            "HttpPort": port,
            "RemoteAccessAllowed": False,
            "DicomServerEnabled": False,
            "SyncStorageArea": False,
            "AuthenticationEnabled": True,
            "RegisteredUsers": {"lab": PASSWORD},
            # Or a second upload would leave no trace.
            "OverwriteInstances": True,
            "Plugins": ["/usr/share/orthanc/plugins/libOrthancDicomWeb.so"],
        }
        self._settings.write_text(json.dumps(settings))
        self.root = f"http://127.0.0.1:{port}"
        self.url = f"http://lab:{PASSWORD}@127.0.0.1:{port}/dicom-web"
        self.http = httpx.Client(base_url=self.root, auth=("lab", PASSWORD), trust_env=False)
        self.start()

    def start(self):
        self._process = subprocess.Popen([self._program, self._settings], stderr=subprocess.DEVNULL)
        wait_until(self._answers)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def instances(self):
        """Each one's UID, with the ID of its stored file, which a second upload would change."""
        found = self.http.get("/instances?expand").json()
        return {each["MainDicomTags"]["SOPInstanceUID"]: each["FileUuid"] for each in found}

    def empty(self):
        for patient in self.http.get("/patients").json():
            self.http.delete(f"/patients/{patient}")

    def _answers(self):
        assert self._process.poll() is None, "Orthanc did not start"
        with suppress(httpx.TransportError):
            return self.http.get("/system").is_success
