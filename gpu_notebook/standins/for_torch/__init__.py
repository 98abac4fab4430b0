"""What gives a real PyTorch an emulated GPU, and builds its extensions for `cpu`."""
