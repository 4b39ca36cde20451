import textwrap

import pytest

from stainqc.testing import make_slide


@pytest.fixture(scope="package")
def slide(tmp_path_factory):
    return make_slide(tmp_path_factory.mktemp("slide") / "a.tiff", width=2048, height=1536).path


@pytest.fixture
def plugins(tmp_path):
    def write(**sources):
        (folder := tmp_path / "plugins").mkdir(exist_ok=True)
        for name, source in sources.items():
            imports = (
                "from stainqc import Findings, MaskInfo, Stage, StageSettings, hookimpl, rescan\n"
            )
            (folder / f"{name}.py").write_text(imports + textwrap.dedent(source))
        return folder

    return write
