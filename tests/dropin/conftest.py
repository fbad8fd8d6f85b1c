import pytest

from tests.machine import CUDA_BACKENDS


@pytest.fixture(params=CUDA_BACKENDS)
def device(request, monkeypatch):
    """The one whose kernels accelerate() overrides. On "cpu" ours run on the shim."""
    torch = pytest.importorskip("torch")
    from codegen.frameworks.pytorch.dropin import switch

    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a PyTorch that is built for CUDA")
    monkeypatch.setattr(switch, "DISPATCH_KEY", request.param.upper())
    assert switch.why_idle() is None
    torch.manual_seed(0)
    return request.param
