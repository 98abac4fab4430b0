"""A forked child neither changes nor misreads its parent's tensors."""

import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot fork")

PRELUDE = '''
import ast, os, signal, subprocess, threading, warnings
import numpy as np
import gpu_notebook as gn

warnings.filterwarnings("ignore", ".*is multi-threaded")
SOURCE = """
__device__ int calls;
__device__ int* counter = &calls;
__global__ void add(float* x) { x[threadIdx.x] += 1; if (!threadIdx.x) ++*counter; }
"""


def fork(job):
    """Gives a function that lets the child begin, and returns its result or its error."""
    (wait, go), (hear, say) = os.pipe(), os.pipe()
    if not (child := os.fork()):
        try:
            signal.alarm(60)
            os.read(wait, 1)
            try:
                result = job()
            except Exception as error:
                result = f"{type(error).__name__}: {error}"
            os.write(say, repr(result).encode())
        finally:
            os._exit(0)
    os.close(say)

    def finish():
        os.write(go, b".")
        assert os.waitpid(child, 0)[1] == 0, "the child crashed or hung"
        return ast.literal_eval(os.read(hear, 1 << 16).decode())

    return finish


def leave_room_for(nbytes):
    from gpu_notebook.cpu_runtime import free_memory
    free_memory.memory = lambda: (2 * nbytes, 8 * nbytes)


def same(found, expected):
    assert found == expected, found
'''


def run(script, device="cpu"):
    text = f"{PRELUDE}\ngn.use({device!r})\n{textwrap.dedent(script)}"
    done = subprocess.run([sys.executable, "-c", text], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_each_process_has_its_own_values_by_every_route():
    run("""
        module, x = gn.compile(SOURCE), gn.zeros(2)
        launch, view = module["add"][1, 2], np.from_dlpack(x)
        with gn.Tape() as plain:
            x += 10
        with gn.Tape() as with_kernel:
            launch(x)

        def work():
            x.assign(x + 1000)
            view[0] += 100
            plain.run()
            with_kernel.run()
            launch(x)
            return x.tolist(), view.tolist(), module["calls"].item()

        def after(rounds):
            values = [1112.0 * rounds, 1012.0 * rounds]
            return values, values, 2 * rounds

        same(work(), after(1))
        child, family = fork(work), fork(lambda: (work(), fork(work)(), work()))
        same(work(), after(2))
        same(child(), after(2))
        same(family(), (after(2), after(3), after(3)))
        same(work(), after(3))
    """)


def test_a_parent_may_free_and_reuse_what_a_child_still_reads():
    run("""
        tensors = [gn.full(size, 7.0) for size in (1, 1000, 5_000_000)]
        child = fork(lambda: [float(x.numpy().mean()) for x in tensors])
        sizes = [x.size for x in tensors]
        tensors[:] = []
        others = [gn.full(size, -1.0) for size in sizes * 3]
        same(child(), [7, 7, 7])
    """)


def test_a_data_loaders_workers_have_their_own_values():
    pytest.importorskip("torch")
    run("""
        import torch
        x = gn.arange(4, dtype=np.float32)
        shared = torch.from_dlpack(x)

        class Data(torch.utils.data.Dataset):
            def __len__(self):
                return 4

            def __getitem__(self, n):
                shared[n] += 10
                return x.tolist()[n]

        loader = torch.utils.data.DataLoader(Data(), num_workers=1, multiprocessing_context="fork")
        same([batch.item() for batch in loader], [10, 11, 12, 13])
        same(x.tolist(), [0, 1, 2, 3])
    """)


def test_a_large_tensor_is_copied_if_there_is_room():
    run("""
        x = gn.ones((100_000, 784))
        child = fork(lambda: [x[row].sum().item() for row in (0, -1)])
        x[-1] = 0
        same(child(), [784, 784])
    """)


def test_many_small_tensors_keep_to_the_room_too():
    run("""
        tensors = [gn.full(25_000, float(n)) for n in range(100)]
        leave_room_for(3_050_000)

        def is_right(n):
            try:
                return tensors[n].tolist() == [n] * 25_000
            except gn.DeviceError:
                return "refused"

        found = fork(lambda: [is_right(n) for n in range(100)])()
        same((found.count(True), found.count("refused")), (30, 70))
    """)


def test_a_variable_is_never_left_out():
    run("""
        module = gn.compile('''
            __device__ float table[1000000] = {7};
            __device__ float* first = table;
            __global__ void get(float* x) { x[0] = *first; }
        ''')
        module["get"][1, 1](x := gn.zeros(1))
        leave_room_for(4_100_000)
        other = gn.ones(500_000)
        same(fork(lambda: (module["get"][1, 1](x), x.item())[1])(), 7)
    """)


def test_a_tensor_with_no_room_is_refused_unless_a_numpy_view_or_a_tape_holds_it():
    run("""
        leave_room_for(60_000_000)
        launch = gn.compile(SOURCE)["add"][1, 1]
        alone, viewed, taped = (gn.empty(7_000_000) for _ in range(3))
        small, view = gn.ones(2), np.from_dlpack(viewed)
        view[0] = np.from_dlpack(taped)[0] = np.from_dlpack(alone)[0] = 5
        with gn.Tape() as tape:
            first = taped[:1] + 1
        tape.run()
        launch(small)

        def error_of(use):
            try:
                use(alone)
            except gn.DeviceError as error:
                return "no copy of this tensor of 28,000,000 bytes" in str(error)

        def job():
            tape.run()
            uses = gn.Tensor.numpy, gn.sum, np.from_dlpack, launch, lambda x: x.assign(0)
            return list(map(error_of, uses)), float(view[0]), first.item(), small.tolist()

        child = fork(job)
        view[0] = 0
        same(child(), ([True] * 5, 5, 6, [2, 1]))
        same(alone[0].item(), 5)
    """)


def test_a_child_that_could_get_no_copy_refuses_old_tensors_and_makes_new_ones():
    run("""
        import resource
        x, limits = gn.uniform(2), resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))

        def anew():
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
            return (gn.uniform(2) < 1).tolist()

        same(fork(x.tolist)()[:35], "DeviceError: this process is a fork")
        same(fork(anew)(), [True, True])
    """)


def test_children_draw_different_numbers_that_a_seed_repeats():
    run("""
        with gn.Tape() as tape:
            noise = gn.uniform()

        def draw():
            tape.run()
            return noise.item(), gn.uniform().item()

        def family():
            gn.manual_seed(0)
            return [*draw(), *fork(draw)(), *fork(draw)(), *draw()]

        same(len(set(numbers := family())), 8)
        same(family(), numbers)
        gn.manual_seed(0)
        same(subprocess.call("true", preexec_fn=os.getpid), 0)
        same([*draw(), *draw()], numbers[:2] + numbers[-2:])
    """)


def test_a_child_works_whatever_other_threads_were_doing():
    run("""
        launch, x = gn.compile(SOURCE)["add"][1, 2], gn.ones((300, 300))
        with gn.Tape() as tape:
            y = x @ x

        def eager():
            return (gn.uniform(3) < 1).tolist()

        def kernel():
            launch(z := gn.zeros(2))
            return z.tolist()

        def replay():
            tape.run()
            return y[0, 0].item()

        def repeat(work):
            while not is_done:
                work()

        is_done, works = False, (eager, kernel, replay)
        expected = [work() for work in works]
        threads = [threading.Thread(target=repeat, args=(work,)) for work in works]
        for thread in threads:
            thread.start()
        try:
            for _ in range(15):
                same(fork(lambda: [work() for work in works])(), expected)
        finally:
            is_done = True
    """)


@pytest.mark.grids
def test_a_child_refuses_a_device_that_has_a_driver(device):
    run(
        """
        x = gn.uniform(2) * 0
        with gn.Tape() as tape:
            x += 1
        tape.run()

        def on_cpu():
            gn.manual_seed(0)
            return (gn.uniform(1, device="cpu") < 1).tolist()

        for job in x.tolist, lambda: x + 1, tape.run, lambda: gn.ones(2), lambda: x.assign(5):
            found = fork(job)()
            assert found.startswith("DeviceError") and "spawn" in found, found
        same(fork(on_cpu)(), [True])
        same(fork(gn.synchronize)(), None)
        tape.run()
        same(x.tolist(), [2, 2])
        """,
        device,
    )


@pytest.mark.grids
def test_a_child_refuses_a_driver_that_its_parent_only_listed(device):
    run(f"""
        gn.adapters() if {device!r} != "cuda" else gn.devices()
        assert "do not work in a forked process" in fork(lambda: gn.use({device!r}))()
    """)
