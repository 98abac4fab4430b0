"""Cells that several tests, and the README's pictures, use."""

from pathlib import Path

CHECKS = Path(__file__).with_name("checks.py").read_text(encoding="utf-8")

FIT = """\
x = np.random.default_rng(0).normal(size=(2000, 2))
y = (np.sin(2 * x[:, 0]) > x[:, 1]).astype(int)
model = gn.nn.Sequential(gn.nn.Linear(2, 32), gn.nn.ReLU(), gn.nn.Linear(32, 2))
optimizer = gn.optim.Adam(model.parameters(), lr=0.003)
history = gn.fit(model, x[:1600], y[:1600], gn.nn.cross_entropy, optimizer, EPOCHS, 128,
                 validation_data=(x[1600:], y[1600:]))"""

XOR = """\
x, y = gn.tensor([[0.0, 0], [0, 1], [1, 0], [1, 1]]), gn.tensor([[0.0], [1], [1], [0]])
model = gn.nn.Sequential(gn.nn.Linear(2, 16), gn.nn.ReLU(), gn.nn.Linear(16, 1))
optimizer = gn.optim.SGD(model.parameters(), lr=0.02)"""

STEP = """\
optimizer.zero_grad()
loss = gn.nn.mse_loss(model(x), y)
loss.backward()
optimizer.step()"""

ENCODER = f"""\
x, y = gn.normal((16, 32)), gn.normal((16, 32))
model = gn.nn.Sequential(*[gn.nn.TransformerEncoderLayer(32, 4, 64) for _ in range(LAYERS)])
optimizer = gn.optim.Adam(model.parameters())
with gn.Tape() as step:
    {"; ".join(STEP.splitlines())}
step.graph()"""
