#error 8-bit floats are not supported on cpu: use the cuda device
