#error cuRAND is not supported on cpu: use the cuda device
