import pytest

from scratchsvm.formats.dataset import ReadOptions
from scratchsvm.formats.load import load_data


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write):
    return lambda content, **options: load_data(write(content), ReadOptions(**options))
