function mandelbrot() {
  const cx = (this.thread.x * 3) / this.constants.n - 2;
  const cy = (this.thread.y * 3) / this.constants.n - 1.5;
  let x = 0;
  let y = 0;
  let steps = 0;
  for (let i = 0; i < 256; i++) {
    if (x * x + y * y > 4) break;
    const next = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next;
    steps++;
  }
  return steps;
}
