// For a PyTorch extension, which runs in no Python: enough to define a module with no members, as
// those do that only register operators. Any other program gets the real header.
#ifndef TORCH_EXTENSION_NAME
#include_next <Python.h>
#else
#pragma once

struct PyObject;
struct PyModuleDef {
  int m_base;
  const char *m_name, *m_doc;
  long m_size;
  decltype(nullptr) m_methods, m_slots, m_traverse, m_clear, m_free;
};
#define PyModuleDef_HEAD_INIT 0
#define PyMODINIT_FUNC extern "C" PyObject*
inline PyObject* PyModule_Create(PyModuleDef*) { return nullptr; }
#endif
