#error tensor cores (wmma) are not supported on cpu: use the cuda device
