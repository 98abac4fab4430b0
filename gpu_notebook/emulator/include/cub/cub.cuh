#error CUB is not supported on cpu: use the cuda device
