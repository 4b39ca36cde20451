"""A real nginx with TLS and a real mail server, each on loopback."""

import contextlib
import email
import email.policy
import socket
import subprocess

from aiosmtpd.controller import Controller

from . import required_program, wait_until
from .postgres import free_port

_NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path unused; uwsgi_temp_path unused; scgi_temp_path unused;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate certificate.pem; ssl_certificate_key key.pem;
        {locations}
    }}
}}
"""


@contextlib.contextmanager
def nginx(folder, port, locations):
    program = required_program("nginx", "/usr/sbin")
    folder.mkdir()
    (folder / "nginx.conf").write_text(_NGINX.format(port=port, locations=locations))
    signing = "req -x509 -newkey rsa -nodes -subj /CN=test -keyout key.pem -out certificate.pem"
    command = [required_program("openssl"), *signing.split()]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)

    def listens():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_until(listens)
            yield
        finally:
            process.terminate()


class Mailbox:
    def __init__(self):
        self.messages, port = [], free_port()
        self.url = f"mailto://127.0.0.1:{port}?from=qc@lab.test&to=bench@lab.test"
        self._server = Controller(self, hostname="127.0.0.1", port=port, ready_timeout=60)

    async def handle_DATA(self, _server, _session, envelope):
        self.messages.append(
            email.message_from_bytes(envelope.content, policy=email.policy.default)
        )
        return "250 OK"

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop()
