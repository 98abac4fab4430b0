"""The `webgpu` device, through wgpu."""
