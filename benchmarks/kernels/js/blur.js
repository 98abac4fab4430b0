function blur(image) {
  let sum = 0;
  for (let j = -2; j <= 2; j++) {
    for (let i = -2; i <= 2; i++) {
      const y = Math.min(Math.max(this.thread.y + j, 0), this.constants.n - 1);
      const x = Math.min(Math.max(this.thread.x + i, 0), this.constants.n - 1);
      sum += image[y][x];
    }
  }
  return sum / 25;
}
