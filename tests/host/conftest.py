import pytest

from codegen.ir.matrix import Matrix
from tests.host.draws import CASTS
from tests.host.library import library_of


@pytest.fixture
def library():
    """The standard matrix, widened by a few casts."""
    return library_of(Matrix(casts=CASTS))
