"""A real cluster of two worker processes."""

import os
import signal
import socket
import sys
import time
from contextlib import closing
from http.client import HTTPConnection
from importlib.util import find_spec
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest

import gpu_notebook as gn
from tests import manual
from tests.conftest import using
from tests.xarray_dask import sources
from tests.xarray_dask.conftest import home_of

xr = pytest.importorskip("xarray")
dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def client(request):
    with using(request.param):
        has_dask_cuda = request.param == "cuda" and find_spec("dask_cuda")
        if has_dask_cuda and gn.array_module().cuda.runtime.getDeviceCount() < 2:
            pytest.skip("dask-cuda needs a GPU for each of two workers")
        quiet = {"distributed.worker.profile.enabled": False}
        with dask.config.set(quiet), gn.cluster(n_workers=2, threads_per_worker=2) as client:
            yield client
            workers = [psutil.Process(pid) for pid in client.run(os.getpid).values()]
    assert not psutil.wait_procs(workers, 10)[1]


@pytest.fixture(scope="module")
def cpp(client):
    return gn.compile(sources.CPP)


def test_workers_use_our_device_and_listen_on_loopback_only(client):
    assert list(client.run(gn.device).values()) == [gn.device()] * 2
    processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
    listening = [c for p in processes for c in p.net_connections() if c.status == "LISTEN"]
    assert {ip_address(connection.laddr.ip).is_loopback for connection in listening} == {True}


def ports(client):
    """Those of this process and of the workers."""
    processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
    return {c.laddr.port for p in processes for c in p.net_connections() if c.status == "LISTEN"}


def addresses(client):
    workers = client.scheduler_info()["workers"]
    nannies = [worker["nanny"] for worker in workers.values() if worker["nanny"]]
    return [client.scheduler.address, *workers, *nannies]


def test_only_the_key_opens_the_scheduler_the_workers_and_the_nannies(client):
    async def ask(address, security):
        settings = security.get_connection_args("client")
        async with distributed.rpc(address, connection_args=settings, timeout=0.3) as server:
            return await server.echo(data=7)

    stranger = distributed.Security.temporary()
    stranger.tls_ca_file = client.security.tls_ca_file  # It trusts the cluster, and is not trusted.
    assert len(addresses(client)) == 5
    for address in addresses(client):
        assert client.sync(ask, address, client.security) == 7
        with pytest.raises(OSError):  # noqa: PT011
            client.sync(ask, address, stranger)
        with pytest.raises(OSError):  # noqa: PT011
            client.sync(ask, address.replace("tls:", "tcp:"), distributed.Security())


def test_nothing_else_listens_even_after_scaling_and_restarting(cpu):
    before = {c.laddr.port for c in psutil.Process().net_connections() if c.status == "LISTEN"}
    with gn.cluster(n_workers=0, threads_per_worker=1) as client:
        for change in lambda: client.cluster.scale(1), client.restart:
            change()
            client.wait_for_workers(1)
            assert ports(client) - before == {urlsplit(x).port for x in addresses(client)}
        assert not client.dashboard_link
        assert "Client" in client._repr_html_()


def test_it_does_not_start_if_its_http_server_stays_open(cpu, monkeypatch, tmp_path):
    def listening():
        return {c.laddr.port for c in psutil.Process().net_connections() if c.status == "LISTEN"}

    def renamed(server):
        raise KeyError("dashboard")

    before = listening()
    monkeypatch.setattr("gpu_notebook.xarray_dask.workers.dask_setup", renamed)
    with pytest.raises(gn.Error, match="keeps an HTTP server open"):
        gn.cluster(n_workers=0, local_directory=tmp_path)
    assert listening() == before
    assert not list(tmp_path.iterdir())


def test_a_later_dask_leaves_no_folder_either(cpu, monkeypatch, tmp_path):
    monkeypatch.setattr(distributed, "__version__", "2100.1.0")
    gn.cluster(n_workers=0, local_directory=tmp_path).close()
    assert not list(tmp_path.iterdir())
    assert not [entry for entry in sys.path if str(tmp_path) in entry]


def test_its_files_are_in_a_private_folder(cpu, tmp_path):
    with gn.cluster(n_workers=1, processes=False, local_directory=tmp_path / "new") as client:
        [folder] = (tmp_path / "new").iterdir()
        used = [*client.run(lambda dask_worker: dask_worker.local_directory).values()]
        used.append(client.cluster.scheduler.local_directory)
        assert all(Path(each).is_relative_to(folder) for each in used)
        assert os.name == "nt" or folder.stat().st_mode & 0o777 == 0o700
    assert not folder.exists()
    assert not [entry for entry in sys.path if str(tmp_path) in entry]


def test_a_dashboard_and_no_key_can_be_asked_for(cpu, capsys):
    with gn.cluster(n_workers=0, dashboard=True, security=False, protocol="tcp") as client:
        assert client.scheduler.address.startswith("tcp://127.0.0.1:")
        assert client.dashboard_link in capsys.readouterr().out
        link = urlsplit(client.dashboard_link)
        assert link.hostname == "127.0.0.1"
        with closing(HTTPConnection(link.netloc)) as connection:
            connection.request("GET", "/health")
            assert connection.getresponse().read() == b"ok"


def test_joining_and_leaving(client):
    with gn.cluster(f" {client.scheduler.address}\n", set_as_default=False) as other:
        assert other.submit(abs, -1).result() == 1
    assert client.submit(abs, -2).result() == 2


def test_refusals():
    with pytest.raises(ValueError, match="loopback only"):
        gn.cluster(host="127.0.0.1")
    with pytest.raises(ValueError, match="'tcp' would let any user"):
        gn.cluster(protocol="tcp")
    with pytest.raises(TypeError, match="n_workers=2"):
        gn.cluster(2)
    with socket.create_server(("127.0.0.1", 0)) as closed:
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
    with pytest.raises(OSError, match=address):
        gn.cluster(address, timeout=0.2)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_climatologies_of_vapour_pressure_from_a_file(client, cpp, ostia):
    def summaries(e, weights):
        seasons, months = (e.groupby(f"time.{group}").mean() for group in ("season", "month"))
        mean = e.weighted(weights).mean(["latitude", "longitude"])
        return xr.Dataset({"seasons": seasons, "months": months, "mean": mean})

    weights = np.cos(np.deg2rad(ostia.latitude))
    lazy = xr.open_dataset(ostia.encoding["source"]).chunk(time=36)
    with lazy, gn.count_transfers() as counts:
        e = cpp.ufunc("vapour")(gn.to_device(lazy).surface_temperature)
        found = summaries(e, gn.to_device(weights.chunk())).compute()
    assert gn.device_of(found) == home_of(gn.device())
    assert counts.bytes_to_device >= ostia.surface_temperature.nbytes
    assert counts.to_host == 0
    expected = summaries(sources.vapour(ostia.surface_temperature.astype(float)), weights)
    xr.testing.assert_allclose(gn.to_host(found), expected, rtol=1e-4)


def test_a_stencil_is_compiled_once_in_each_worker(client, cpp, air):
    def units():
        from gpu_notebook.kernels.pickling import received

        return [id(unit.memo.get("kernels", None)) for unit in received._made.values()]

    smooth, seen = cpp["smooth"], []
    for year in 0, 1:
        field = gn.to_device(air[year].chunk(latitude=10, longitude=20)).data
        result = field.map_overlap(
            lambda x: sources.smooth_with(smooth, x), 1, boundary="none", meta=field._meta
        )
        assert np.array_equal(gn.to_host(result).compute(), sources.smoothed(air[year].values))
        seen.append(client.run(units))
    assert all(seen[0][worker] in ([], found) for worker, found in seen[1].items())
    assert max(map(len, seen[1].values())) == 1


def test_a_kernels_error_arrives_with_its_line(client, air):
    checked = sources.module("cuda", "cpu").ufunc("checked")  # A GPU would not survive it.
    with pytest.raises(gn.KernelError, match=r"4 \|   assert\(t > 0\)") as caught:
        checked(air[:2].chunk(time=1) - 273).compute()
    assert (caught.value.kind, caught.value.line) == ("assert", 4)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_manual_and_its_sweep_of_tapes(client):
    names = {"client": client}
    with dask.config.set(scheduler="threads"):  # The workers need compile only the tapes.
        exec("\n".join(manual.examples("xarray")), names)
    assert ((names["result"] > 30) & (names["result"] < 45)).all()
    assert names["transfers"].bytes_to_host == names["result"].nbytes
    here = [names["train"](names["record"](rate)) for rate in names["rates"]]
    assert names["losses"] == pytest.approx(here)
    assert here[0] > here[1] > here[2]


def test_tapes_and_kernels_take_the_workers_device(client):
    if "opencl" not in gn.devices():
        pytest.skip("there is no OpenCL driver")
    theirs = gn.device()
    with gn.use("opencl"):
        sent = client.submit(lambda tape: (tape["total"].device, tape), sources.counter())
        there, back = sent.result()
        module = gn.compile("function f(x) { return x; }", "js")
        assert client.submit(getattr, module, "device").result() == theirs
    assert (there, back["total"].device) == (theirs, "opencl")


def test_compare_keeps_work_off_the_cluster(client):
    def where(_):
        return np.array(dask.delayed(os.getpid)().compute())

    gn.compare({"lazy": where, "here": lambda _: np.array(os.getpid())}, 0, devices="cpu")


def test_workers_outlive_an_interrupt_of_the_notebook(client):
    before = client.run(os.getpid)
    client.run(signal.raise_signal, signal.SIGINT)
    assert client.run(os.getpid) == before


def test_the_result_survives_the_death_of_a_worker(client, cpp, air, tmp_path):
    def hold(chunk, folder):
        (folder / f"{os.getpid()}.pid").touch()
        while not (folder / "go").exists():
            time.sleep(0.01)
        return chunk

    e = cpp.ufunc("vapour")(gn.to_device(air.chunk(time=20)))
    e.data = e.data.map_blocks(hold, tmp_path, meta=e.data._meta)
    running, ours = client.compute(gn.to_host(e.mean("time"))), client.run(os.getpid).values()
    while not (busy := [pid for pid in ours if Path(tmp_path, f"{pid}.pid").exists()]):
        assert not running.done()
        time.sleep(0.01)
    victim = psutil.Process(busy[0])
    doomed = [victim, *victim.children()]
    victim.kill()
    (tmp_path / "go").touch()
    xr.testing.assert_allclose(running.result(), sources.vapour(air.astype(float)).mean("time"))
    client.wait_for_workers(2)
    assert victim.pid not in client.run(os.getpid).values()
    assert all(x.status() == "zombie" for x in psutil.wait_procs(doomed, 2)[1])
