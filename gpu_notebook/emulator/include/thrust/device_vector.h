#error Thrust is not supported on cpu: use the cuda device
