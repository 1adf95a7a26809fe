"""`hd.gradients`, against GPyTorch's own autograd and against the page."""

import gpytorch
import numpy as np
import pytest
import torch
from gpytorch import kernels

import hdgp_core as hd
from hdgp_core.lesson.samples import Points
from hdgp_core.starts import parse_start
from hdgp_core.vanishing.gradients import KernelStart, gradient_curves

SMALL = {"rows": 20, "seeds": 2}


def test_the_default_is_the_gradient_pages_measurement_and_figure():
    measured = hd.gradients([300, 4], ["se"], [0.693], **SMALL)
    arm = KernelStart("se", parse_start(0.693))
    (page,) = gradient_curves(*Points(dimension=300, **SMALL).draw(), [arm], [4, 300])
    by_seed = measured.frame.pivot(index="seed", columns="d", values="log10_gradient")
    np.testing.assert_allclose(by_seed, page.log10_gradients, atol=1e-3)
    np.testing.assert_allclose(measured.plot().data[1].y, page.median, atol=1e-3)
    assert measured.frame["verdict"].iloc[[0, -1]].tolist() == [
        "safe",
        "dead for Adam and L-BFGS-B",
    ]


def test_gpytorchs_kernel_agrees_with_ours_far_below_where_its_autograd_fails():
    frame = hd.gradients([5, 600], ["se", kernels.RBFKernel], ["ln2"], **SMALL).frame
    ours, theirs = (rows["log10_gradient"] for _, rows in frame.groupby("kernel", sort=False))
    np.testing.assert_allclose(theirs, ours, atol=1e-3)
    assert theirs.min() < -35


def test_a_sum_of_kernels_on_ones_own_function_has_autograds_gradient():
    def build(d):
        return kernels.ScaleKernel(kernels.RQKernel(ard_num_dims=d)) + kernels.MaternKernel(1.5)

    seen = []
    measured = hd.gradients(
        3, build, 0.4, f=lambda X: seen.append(X) or X.sum(1) ** 2, rows=15, seeds=1
    )
    X, kernel = torch.tensor(seen[0]), build(3).double()
    y, parts = X.sum(1) ** 2, [kernel.kernels[0].base_kernel, kernel.kernels[1]]
    for part in parts:
        part.lengthscale = X.new_tensor(0.4)
    law = gpytorch.distributions.MultivariateNormal(0 * y, kernel(X).add_jitter(np.log(2)))
    value = law.log_prob((y - y.mean()) / y.std(correction=0)) / 15
    slopes = torch.cat(torch.autograd.grad(value, [part.raw_lengthscale for part in parts]), 1)
    assert measured.frame["gradient"][0] == pytest.approx(slopes.norm().item(), rel=1e-6)
    assert measured.frame["kernel"][0] == "RQKernel + MaternKernel"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"dimensions": []}, "list of dimensions is empty"),
        ({"kernels": ["rbf"]}, "Unknown kernel"),
        ({"kernels": [kernels.RBFKernel(ard_num_dims=7)]}, "for each dimension"),
        ({"kernels": [kernels.LinearKernel()]}, "no lengthscale"),
        ({"kernels": [lambda d: d]}, "single GPyTorch kernel"),
        ({"kernels": [kernels.RQKernel(), kernels.RQKernel]}, "same name"),
        ({"starts": ["long"]}, "Unknown start"),
        ({"f": lambda X: 0 * X[:, 0]}, "same value"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(hd.InputError, match=message):
        hd.gradients(**{"dimensions": [3], **SMALL, **arguments})
