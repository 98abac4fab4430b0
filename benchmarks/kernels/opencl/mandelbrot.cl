kernel void mandelbrot(global int* counts, int width, int height, double step, int limit) {
  int px = get_global_id(0), py = get_global_id(1), n = 0;
  if (px >= width || py >= height) return;
  double2 c = {-2.0 + px * step, -1.0 + py * step}, z = 0;
  for (; n < limit && z.x * z.x + z.y * z.y <= 4.0; n++)
    z = (double2)(z.x * z.x - z.y * z.y + c.x, z.x * z.y + z.y * z.x + c.y);
  counts[py * width + px] = n;
}
