import psutil
import pytest

from gpu_notebook.cpu_runtime.free_memory import memory

VERSION_2 = {
    "proc/self/cgroup": "0::/users/ann\n",
    "sys/fs/cgroup/users/ann/memory.max": "max\n",
    "sys/fs/cgroup/users/memory.max": "1000\n",
    "sys/fs/cgroup/users/memory.current": "700\n",
    "sys/fs/cgroup/users/memory.stat": "anon 600\ninactive_file 50\n",
}
VERSION_1 = {  # A container sees its own group as the top one.
    "proc/self/cgroup": "5:cpu,cpuacct:/docker/f00\n4:memory:/docker/f00\n0::/\n",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": "1000\n",
    "sys/fs/cgroup/memory/memory.usage_in_bytes": "700\n",
    "sys/fs/cgroup/memory/memory.stat": "inactive_file 1\ntotal_inactive_file 50\n",
}


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2])
def test_a_containers_limit_counts(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert memory(tmp_path) == (350, 1000)


def test_without_control_groups_it_is_the_systems(tmp_path):
    free, total = memory(tmp_path)
    assert 0 < free < total == psutil.virtual_memory().total
