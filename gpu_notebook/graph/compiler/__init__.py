"""From recorded nodes to kernels and memory: lowering, fusion, building kernels, and a plan."""
