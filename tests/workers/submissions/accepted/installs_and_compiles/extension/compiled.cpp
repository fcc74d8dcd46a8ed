#include <Python.h>

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "compiled", "Built by pip."};

PyMODINIT_FUNC PyInit_compiled() { return PyModule_Create(&definition); }
