import sys

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE", "IPYTHONDIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    sys.last_value = None
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    shell.run_line_magic("load_ext", "ckpt_inspector")
    yield shell
    shell.restore_sys_module_state()
    InteractiveShell.clear_instance()
