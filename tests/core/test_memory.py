import pytest

from shiftlearn.core.memory import free_memory

V2 = {
    "proc/self/cgroup": "0::/job/step\n",
    "sys/fs/cgroup/job/step/memory.max": "max\n",
    "sys/fs/cgroup/job/memory.max": "9000\n",
    "sys/fs/cgroup/job/memory.current": "5000\n",
    "sys/fs/cgroup/job/memory.stat": "anon 4000\ninactive_file 700\n",
}
# A container sees the host's name for its group, and that group's files at the top.
V1 = {
    "proc/self/cgroup": "5:cpu:/other\n4:memory:/docker/abc\n",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": "9000\n",
    "sys/fs/cgroup/memory/memory.usage_in_bytes": "5000\n",
    "sys/fs/cgroup/memory/memory.stat": "inactive_file 1\ntotal_inactive_file 700\n",
}


@pytest.mark.parametrize("files", [V1, V2], ids=["v1", "v2"])
def test_a_containers_limit_counts_and_its_idle_cache_is_free(files, tmp_path):
    assert free_memory(tmp_path) > 10**6
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert free_memory(tmp_path) == 9000 - 5000 + 700
