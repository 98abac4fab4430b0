"""Tensors on `cuda`. The oracle for values is the same code on the CPU."""

import copy
import io
import pickle
import sys
import zipfile

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode

CUDA = torch.device("cuda", 0)
MIXED = "Expected all tensors to be on the same device"


def ones(*shape, **options):
    return torch.ones(*shape, device="cuda", **options)


def saved(value, save=torch.save):
    save(value, file := io.BytesIO())
    return io.BytesIO(file.getvalue())


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.ones(2).cuda(),
        lambda: torch.ones(2).to("cuda"),
        lambda: torch.ones(2).to(0),
        lambda: torch.ones(2).double().to(device=CUDA, dtype=torch.float32),
        lambda: torch.ones(2).to(ones(1)),
        lambda: torch.ones(2).type_as(ones(1)),
        lambda: torch.ones(2).type(torch.cuda.FloatTensor),
        lambda: torch.ones(2, device=0),
        lambda: torch.tensor([1.0, 1.0], device="cuda:0"),
        lambda: torch.as_tensor(np.ones(2, np.float32), device="cuda"),
        lambda: torch.ones_like(torch.zeros(2), device="cuda"),
        lambda: torch.zeros(1).new_ones(2, device="cuda"),
        lambda: ones(1).new_tensor([1, 1]),
        lambda: torch.cuda.FloatTensor([1, 1]),
        lambda: torch.cat([ones(1), ones(1)]),
        lambda: ones(2, 3).max(dim=1).values,
        lambda: ones(2, 2).T[0].data,
        lambda: next(iter(ones(1, 2))),
        lambda: ones(2) * torch.tensor(1.0),
        lambda: ones(3)[torch.tensor([0, 2])],
        lambda: ones(2).half().to(torch.float32),
        lambda: ones(2).copy_(torch.ones(2)),
        lambda: copy.deepcopy(ones(2)),
        lambda: pickle.loads(pickle.dumps(ones(2))),
        lambda: torch.autograd.Variable(ones(2)),
        lambda: nn.Parameter(ones(2)),
        lambda: torch.from_dlpack(ones(2)),
        lambda: torch.from_dlpack(torch.to_dlpack(ones(2))),
        lambda: torch.vmap(torch.func.grad(lambda x: x * ones(())))(ones(2)),
        lambda: nn.DataParallel(nn.ReLU(), [0])(torch.ones(2)),
        lambda: nn.utils.rnn.pack_sequence([ones(1), ones(1)], enforce_sorted=False).data,
        lambda: ones(2).to_sparse().to_dense(),
        lambda: ones(2).half().to(device=None, dtype=torch.float32),
        lambda: torch.ones(2).to(tensor=ones(1)),
        lambda: torch.ones(2, device=torch.device(0)),
        lambda: torch.func.vjp(torch.abs, ones(2))[1](ones(2))[0],
        lambda: torch.load(saved(torch.ones(2)), map_location=lambda storage, _: storage.cuda(0)),
    ],
)
def test_ways_to_a_cuda_tensor(make):
    x = make()
    assert (x.device, x.is_cuda, x.is_cpu, x.get_device()) == (CUDA, True, False, 0)
    assert (x.type(), x.tolist()) == ("torch.cuda.FloatTensor", [1, 1])
    assert isinstance(x, torch.Tensor)


@pytest.mark.parametrize(
    "make",
    [
        lambda: ones(2).cpu(),
        lambda: ones(2).to("cpu"),
        lambda: ones(2).to(torch.ones(1)),
        lambda: ones(2).type(torch.FloatTensor),
        lambda: torch.ones_like(ones(2), device="cpu"),
        lambda: torch.zeros(2).copy_(ones(2)),
        lambda: torch.ones(2).view_as(ones(2)),
        lambda: torch.ones(ones(2).long().sum()),
        lambda: torch.ones(3)[: ones(2).long().sum()],
        lambda: torch.tensor([ones(()), ones(())]),
    ],
)
def test_ways_to_a_cpu_tensor(make):
    x = make()
    assert type(x) is torch.Tensor
    assert x.numpy().tolist() == [1, 1]


def test_a_move_copies_and_staying_does_not():
    host = np.zeros(2, np.float32)
    x = torch.from_numpy(host).cuda()
    torch.as_tensor(host, device="cuda").add_(5)
    x.add_(1).cpu().add_(1)
    assert (host.tolist(), x.tolist()) == ([0, 0], [1, 1])
    assert x.cuda() is x.to("cuda") is torch.as_tensor(x) is x


@pytest.mark.parametrize(
    ("action", "error", "text"),
    [
        (lambda: ones(2) + torch.ones(2), RuntimeError, MIXED),
        (lambda: torch.ones(2) * ones(()), RuntimeError, MIXED),
        (lambda: torch.tensor(1.0).add_(ones(())), RuntimeError, MIXED),
        (lambda: torch.stack([ones(2), torch.ones(2)]), RuntimeError, MIXED),
        (lambda: nn.Linear(2, 2)(ones(2)), RuntimeError, MIXED),
        (lambda: torch.add(ones(2), 1, out=torch.ones(2)), RuntimeError, MIXED),
        (lambda: torch.ones(2)[ones(1).long()], RuntimeError, "indices should be either on cpu"),
        (lambda: ones(2).numpy(), TypeError, "can't convert cuda:0 device type tensor to numpy"),
        (lambda: np.asarray(ones(2)), TypeError, "can't convert cuda:0"),
        (lambda: ones(2, 2).long() @ ones(2, 2).long(), RuntimeError, "not implemented for 'Long'"),
        (lambda: np.from_dlpack(ones(2)), (RuntimeError, BufferError), "device"),
        (lambda: ones(2).pin_memory(), RuntimeError, "only dense CPU tensors can be pinned"),
        (lambda: torch.ones(1, device="cuda:15"), RuntimeError, "invalid device ordinal"),
        (lambda: torch.empty(1 << 40, device="cuda"), torch.OutOfMemoryError, "out of memory"),
        (lambda: ones(2).normal_(generator=torch.Generator()), RuntimeError, "for generator"),
    ],
)
def test_what_a_gpu_refuses(action, error, text):
    with pytest.raises(error, match=text) as caught:
        action()
    assert not any("standins" in str(entry.path) for entry in caught.traceback)


def test_printing():
    assert repr(ones(2)) == "tensor([1., 1.], device='cuda:0')"
    assert f"{ones(2, 1).half()}" == (
        "tensor([[1.],\n        [1.]], device='cuda:0', dtype=torch.float16)"
    )
    assert f"{ones(()):.2f} {type(ones(1))}" == "1.00 <class 'torch.Tensor'>"
    moved = torch.ones(1, requires_grad=True).cuda()
    assert repr(moved) == "tensor([1.], device='cuda:0', grad_fn=<ToCopyBackward0>)"
    assert repr(nn.Parameter(ones(1))) == (
        "Parameter containing:\ntensor([1.], device='cuda:0', requires_grad=True)"
    )


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.norm = nn.Conv1d(4, 4, 1), nn.BatchNorm1d(4)
        self.lstm, self.head = nn.LSTM(4, 4, batch_first=True), nn.Linear(4, 2)
        self.attend = nn.TransformerEncoderLayer(4, 2, 8, dropout=0, batch_first=True)

    def forward(self, x):
        x = self.attend(self.lstm(self.norm(self.conv(x)))[0])
        return checkpoint(self.head, x[:, -1], use_reentrant=False)


@pytest.mark.parametrize("options", [{}, {"foreach": True}, {"fused": True}])
def test_training_matches_the_cpu(options):
    torch.manual_seed(0)
    model, x, y = Net(), torch.randn(6, 4, 4), torch.arange(6) % 2
    losses = {}
    for device, net in ("cuda", copy.deepcopy(model).to("cuda")), ("cpu", model):
        optimizer = torch.optim.AdamW(net.parameters(), **options)
        for _ in range(3):
            optimizer.zero_grad()
            losses[device] = nn.functional.cross_entropy(net(x.to(device)), y.to(device))
            losses[device].backward()
            nn.utils.clip_grad_norm_(net.parameters(), 1)
            optimizer.step()
        held = [*net.state_dict().values(), *(each.grad for each in net.parameters())]
        assert {each.device.type for each in held} == {device}
    torch.testing.assert_close(losses["cuda"].cpu(), losses["cpu"], atol=1e-3, rtol=1e-3)


def test_a_module_moves_back_with_its_gradients():
    layer = nn.LazyLinear(2).cuda()
    layer(ones(3)).sum().backward()
    assert copy.deepcopy(layer).weight.is_cuda
    assert type(layer.cpu().weight) is nn.Parameter
    assert layer.weight.grad.numpy().tolist() == [[1, 1, 1]] * 2


@pytest.mark.parametrize("use_reentrant", [False, True])
def test_a_checkpoint_repeats_its_dropout(use_reentrant):
    x, norm = ones(64, 2, requires_grad=True), nn.LazyBatchNorm1d().cuda().eval()
    norm(x)
    y = checkpoint(lambda x: nn.functional.dropout(norm(x)), x, use_reentrant=use_reentrant)
    y.sum().backward()
    torch.testing.assert_close(x.grad, y.detach())


def test_a_subclass_survives_its_moves():
    class Image(torch.Tensor):
        pass

    image = torch.ones(2).as_subclass(Image).to("cuda")
    assert (isinstance(image, Image), image.is_cuda, type(image.cpu())) == (True, True, Image)


def test_a_dispatch_mode_sees_the_backward_pass():
    with FlopCounterMode(display=False) as counter:
        (ones(2, 3) @ ones(3, 4, requires_grad=True)).relu().sum().backward()
    assert counter.get_total_flops() == 2 * 2 * 24


def test_autograd_hands_over_tensors_on_their_devices():
    seen = []

    class Exp(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            context.save_for_backward(y := x.exp())
            return y

        @staticmethod
        def backward(context, gradient):
            seen.extend([gradient.device.type, context.saved_tensors[0].device.type])
            return gradient * context.saved_tensors[0]

    host, relu = torch.zeros(2, requires_grad=True), nn.ReLU()
    relu.register_full_backward_hook(lambda _, into, out: seen.append(out[0].device.type))
    x = Exp.apply(host).cuda()
    x.register_hook(lambda gradient: seen.append(gradient.device.type))
    for_host, for_x = torch.autograd.grad(relu(Exp.apply(x)).sum(), [host, x])
    assert seen == ["cuda"] * 4 + ["cpu"] * 2
    assert (for_host.device.type, for_x.device.type) == ("cpu", "cuda")
    assert for_host.tolist() == pytest.approx([np.e] * 2)


def test_files_name_the_device():
    file = io.BytesIO()
    torch.save({"state": nn.Linear(1, 1).cuda().state_dict(), "host": torch.ones(1)}, file)
    with zipfile.ZipFile(file) as archive:
        pickled = archive.read("archive/data.pkl")
    assert b"cuda:0" in pickled
    assert b"gpu_notebook" not in pickled
    for where, expected in (None, "cuda cpu"), ("cpu", "cpu cpu"), ("cuda", "cuda cuda"):
        loaded = torch.load(io.BytesIO(file.getvalue()), map_location=where)
        assert f"{loaded['state']['bias'].device.type} {loaded['host'].device.type}" == expected


def test_the_default_device():
    with torch.device("cuda"):
        made = [torch.zeros(1), torch.tensor([1]), nn.Linear(1, 1).weight, torch.randn(1)]
        assert torch.get_default_device() == CUDA
        assert not torch.zeros(1, device="cpu").is_cuda
    assert all(each.is_cuda for each in made)
    with torch.device("meta"):
        layer = nn.Linear(1, 1)
    assert layer.weight.is_meta
    assert layer.to_empty(device="cuda").weight.is_cuda


def test_each_device_has_its_own_random_numbers():
    def draw():
        return torch.cat([torch.rand(4, device="cuda"), nn.functional.dropout(ones(64))])

    torch.manual_seed(1)
    first, on_host = draw(), torch.rand(4)
    torch.manual_seed(1)
    assert torch.equal(torch.rand(4), on_host)
    assert torch.equal(draw(), first)
    assert not torch.equal(draw(), first)
    torch.cuda.manual_seed(1)
    assert torch.equal(draw(), first)
    assert first[:4].tolist() != on_host.tolist()
    own = [torch.Generator("cuda").manual_seed(2) for _ in range(2)]
    assert torch.equal(*(torch.randn(3, device="cuda", generator=each) for each in own))
    assert isinstance(torch.default_generator, torch.Generator)


def test_memory_figures():
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    x = ones(1000)
    view = x[1:]
    del x
    assert torch.cuda.memory_allocated() - before == 4096
    del view
    assert torch.cuda.memory_allocated() <= before
    assert torch.cuda.memory_reserved() >= torch.cuda.max_memory_allocated() >= before + 4096


def test_views_and_growth_survive_giving_out_the_address():
    x = ones(4) * 2
    view = x[1:]
    assert view.data_ptr() == x.__cuda_array_interface__["data"][0] + 4
    view += 1
    assert x.resize_(1000)[:4].tolist() == [2, 3, 3, 3]
    x.data_ptr()
    assert torch.add(ones(2000), 1, out=x.resize_(0)).sum() == 4000
    assert not hasattr(torch.ones(1), "__cuda_array_interface__")


def test_devices_streams_and_events():
    assert torch.cuda.is_available()
    assert torch.accelerator.current_accelerator().type == "cuda"
    assert torch.cuda.get_device_properties(0).name == torch.cuda.get_device_name()
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    with torch.cuda.stream(stream := torch.cuda.Stream()), torch.cuda.nvtx.range("work"):
        assert torch.cuda.current_stream() == stream != torch.cuda.default_stream()
        start.record()
        ones(100).sum()
        end.record()
    torch.cuda.synchronize()
    assert torch.cuda.current_stream().cuda_stream == 0
    assert start.elapsed_time(end) > 0
    with pytest.raises(ValueError, match="enable_timing"):
        start.elapsed_time(stream.record_event())


def test_pinned_memory():
    data = torch.utils.data.TensorDataset(torch.ones(4))
    batches = [batch for (batch,) in torch.utils.data.DataLoader(data, 2, pin_memory=True)]
    assert all(each.is_pinned() for each in (*batches, torch.ones(1, pin_memory=True)))
    assert not torch.ones(1).is_pinned()


@pytest.mark.skipif(sys.platform != "linux", reason="it needs fork")
@pytest.mark.filterwarnings("ignore")
def test_forked_workers_have_no_gpu():
    def batches(data):
        return [
            *torch.utils.data.DataLoader(data, 2, num_workers=1, multiprocessing_context="fork")
        ]

    with pytest.raises(RuntimeError, match="CUDA"):
        batches(ones(2))
    assert batches(torch.ones(2))[0].tolist() == [1, 1]


def test_autocast_rounds_the_factors_and_the_result():
    a, b = torch.randn(2, 16, 16, device="cuda", generator=torch.Generator("cuda").manual_seed(0))
    with torch.autocast("cuda"):
        product = a @ b
        with pytest.raises(RuntimeError, match="unsafe to autocast"):
            nn.BCELoss()(ones(1), ones(1))
    torch.testing.assert_close(product, (a.half().double() @ b.half().double()).half())


def test_mixed_precision():
    layer, scaler = nn.Linear(2, 2).cuda(), torch.amp.GradScaler(init_scale=4)
    optimizer, before = torch.optim.SGD(layer.parameters(), 1), layer.bias.detach().clone()
    with torch.autocast("cuda"):
        y = layer(ones(2))
        dtypes = [y.dtype, y.softmax(0).dtype, (torch.ones(1, 1) @ torch.ones(1, 1)).dtype]
    assert dtypes == [torch.float16, torch.float32, torch.float32]
    scaler.scale(y.float().sum()).backward()
    scaler.step(optimizer)
    scaler.update()
    torch.testing.assert_close(layer.bias.detach(), before - 1)


def test_the_profilers():
    activities = [torch.profiler.ProfilerActivity.CPU, torch.profiler.ProfilerActivity.CUDA]
    for profiler in (
        torch.profiler.profile(activities=activities),
        torch.autograd.profiler.profile(use_device="cuda"),
    ):
        with profiler:
            ones(4).square()
        assert "aten::square" in profiler.key_averages().table(sort_by="cuda_time_total")


def shifted(x):
    return x + torch.ones(2).to(x.dtype) + torch.zeros_like(x, device=torch.device("cpu"))


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:torch.compile leaves")
def test_compilers_still_take_cpu_code():
    compiled = torch.compile(shifted, backend="eager", fullgraph=True)
    for function in torch.jit.script(shifted), compiled:
        assert function(torch.ones(2)).tolist() == [2, 2]
    script = saved(torch.jit.script(nn.Linear(1, 1)), torch.jit.save)
    assert torch.jit.load(script, map_location="cuda")(ones(1)).is_cuda
    assert pickle.loads(pickle.dumps(torch.zeros))(1).tolist() == [0]
    assert torch.compile(lambda x: x + 1, backend="eager")(ones(1)).is_cuda


@pytest.mark.emulation_only
@pytest.mark.parametrize(
    ("action", "name"),
    [
        (torch.cuda.CUDAGraph, "torch.cuda.CUDAGraph"),
        (torch.cuda.utilization, "torch.cuda.utilization"),
        (lambda: torch.export.export(nn.ReLU(), (ones(1),)), "torch.export"),
    ],
)
def test_what_is_refused_by_name(action, name):
    with pytest.raises(NotImplementedError, match=name):
        action()
