"""A loop of launches that print, in a real ipykernel."""

from gpu_notebook.backends.cell_output import MAX_LINES
from tests.programs.cells import Notebook


def test_each_run_of_a_cell_shows_only_so_much(tmp_path):
    with Notebook(tmp_path) as notebook:
        notebook.run('%%gpukernel\n__global__ void say(int i) { printf("%d\\n", i); }')
        for _ in range(2):
            error, said = notebook.run("for i in range(50): say[1, 1000](i)\nprint('Python')")
            *shown, notice, last = said.splitlines()
            assert shown == [str(line // 1000) for line in range(MAX_LINES)]
            assert notice.startswith("[Output is cut here")
            assert (error, last) == (None, "Python")
