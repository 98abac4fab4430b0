"""The public names, which `gpu_notebook` loads on first use."""

# mypy: implicit-reexport
# ruff: noqa: F401, F403, F405

from gpu_notebook import nn, optim
from gpu_notebook.backends.report import capabilities
from gpu_notebook.frontends.javascript.image import Image
from gpu_notebook.frontends.languages import compile
from gpu_notebook.kernels.module import Kernel, Module, Ufunc
from gpu_notebook.kernels.scalars import LocalMemory
from gpu_notebook.kernels.textures import Texture
from gpu_notebook.kernels.timing import Timing
from gpu_notebook.programs.running import run_program
from gpu_notebook.saving.tapes import Tape, load_tape
from gpu_notebook.saving.weights import load_weights, save_weights
from gpu_notebook.standins.emulation import emulate
from gpu_notebook.tape.history import History
from gpu_notebook.tensors.custom import custom_op
from gpu_notebook.tensors.gradcheck import gradcheck
from gpu_notebook.tensors.ops import *
from gpu_notebook.tensors.state import no_grad
from gpu_notebook.tensors.tensor import Tensor
from gpu_notebook.training.fitting import fit
from gpu_notebook.tutor.grading import verify
from gpu_notebook.tutor.observing import profile
from gpu_notebook.tutor.profile import Profile
from gpu_notebook.xarray_dask.clusters import cluster
from gpu_notebook.xarray_dask.comparing import compare
from gpu_notebook.xarray_dask.counting import count_transfers
from gpu_notebook.xarray_dask.moving import array_module, device_of, to_device, to_host

negate, power = negative, pow
