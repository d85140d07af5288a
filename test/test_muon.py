"""Our Muon against torch's, which it replaces for speed alone."""

import pytest

torch = pytest.importorskip('torch')

from rock_perception.learning.muon import Muon  # noqa: E402


@pytest.mark.parametrize('shape', [(16, 144), (64, 16)])
def test_it_takes_the_steps_that_torch_takes(shape):
    torch.manual_seed(0)
    ours, theirs = (torch.nn.Parameter(torch.ones(shape)) for _ in range(2))
    optimisers = (
        Muon([ours], 0.1, torch.float32),
        torch.optim.Muon([theirs], weight_decay=0.1, adjust_lr_fn='match_rms_adamw'),
    )
    for _ in range(3):
        ours.grad = theirs.grad = torch.randn(shape)
        for optimiser in optimisers:
            optimiser.param_groups[0]['lr'] = 0.1
            optimiser.step()
    assert (ours - theirs).norm() < 0.03 * (theirs - 1).norm()
