function bodies(p) {
  const x = p[0][this.thread.x];
  const y = p[1][this.thread.x];
  const z = p[2][this.thread.x];
  let ax = 0;
  let ay = 0;
  let az = 0;
  for (let i = 0; i < this.constants.n; i++) {
    const dx = p[0][i] - x;
    const dy = p[1][i] - y;
    const dz = p[2][i] - z;
    const square = dx * dx + dy * dy + dz * dz + 0.01;
    const pull = p[3][i] / (square * Math.sqrt(square));
    ax += dx * pull;
    ay += dy * pull;
    az += dz * pull;
  }
  return [ax, ay, az];
}
