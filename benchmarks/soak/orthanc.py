"""A real Orthanc with DICOMweb, for the tests and the soak."""

import json
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import httpx

PASSWORD = "hunter22"


class Orthanc:
    def __init__(self, folder: Path, program: str = "/usr/sbin/Orthanc") -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self._program, self._settings = program, folder / "orthanc.json"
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

    def start(self) -> None:
        self._process = subprocess.Popen([self._program, self._settings], stderr=subprocess.DEVNULL)
        while self._process.poll() is None:
            with suppress(httpx.TransportError):
                self.http.get("/system").raise_for_status()
                return
            time.sleep(0.1)
        raise RuntimeError("Orthanc did not start.")

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()

    def instances(self) -> dict[str, str]:
        """Each one's UID, with the ID of its stored file, which a second upload would change."""
        found = self.http.get("/instances?expand").json()
        return {each["MainDicomTags"]["SOPInstanceUID"]: each["FileUuid"] for each in found}

    def empty(self) -> None:
        for patient in self.http.get("/patients").json():
            self.http.delete(f"/patients/{patient}")
