"""Tensors, their operations and their gradients.

Each of these imports only from those before it:

1. Elements and what is recorded of them: `storage`, `assumptions`, `recording`, `state`,
   `dispatch`, `origins`, `graphs`.
2. `tensor`, and then `autograd`, which gives a tensor its history.
3. `ops`.
4. What is written in operations: `gradients`, `backward`, `custom`, `numpy_functions`, `pickling`.

Only a tensor's methods call upwards, through the table that is filled here.
"""

from gpu_notebook.tensors import backward, gradients, numpy_functions, pickling
from gpu_notebook.tensors.ops import creation, indexing, shapes, views, writing
from gpu_notebook.tensors.tensor import table

table.getitem = indexing.getitem
table.setitem = indexing.setitem
table.assign = writing.assign
table.update = writing.update
table.flatten = shapes.flatten
table.to = creation.to
table.follow = views.follow
table.get_grad = gradients.get
table.set_grad = gradients.replace
table.backward = backward.backward
table.graph_in_tape = lambda tensor: None  # Until `tape/` is imported, there are no tapes.
table.numpy_ufunc = numpy_functions.ufunc
table.numpy_function = numpy_functions.function
table.check_conversion = numpy_functions.check_conversion
table.deep_copy = pickling.deep_copy
table.reduce = pickling.reduce
table.unpickle = pickling.unpickle
