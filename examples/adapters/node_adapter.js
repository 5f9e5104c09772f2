// A small SVM in JavaScript as a subject:  scratchsvm audit -- node node_adapter.js
// Put your own implementation in the place of train().
const sum = (items, term) => items.reduce((total, item, i) => total + term(item, i), 0);
const kernels = {
  linear: () => (x, z) => sum(x, (v, i) => v * z[i]),
  rbf: ({ gamma }) => (x, z) => Math.exp(-gamma * sum(x, (v, i) => (v - z[i]) ** 2)),
};

// SMO on the most violating pair, in beta = y alpha, with residuals r = y - K beta.
function train(X, y, C, k) {
  const beta = y.map(() => 0), r = [...y];
  const rise = (t) => Math.max(0, y[t] * C) - beta[t], fall = (t) => beta[t] - Math.min(0, y[t] * C);
  for (;;) {
    const i = r.reduce((best, v, t) => (rise(t) > 0 && !(v <= r[best]) ? t : best), -1);
    const j = r.reduce((best, v, t) => (fall(t) > 0 && !(v >= r[best]) ? t : best), -1);
    if (r[i] - r[j] < 1e-3) return { beta, b: (r[i] + r[j]) / 2 };
    const curvature = Math.max(k(X[i], X[i]) + k(X[j], X[j]) - 2 * k(X[i], X[j]), 0);
    const step = Math.min((r[i] - r[j]) / curvature, rise(i), fall(j));
    [beta[i], beta[j]] = [beta[i] + step, beta[j] - step];
    X.forEach((x, t) => (r[t] -= step * (k(X[i], x) - k(X[j], x))));
  }
}

console.log(JSON.stringify({ protocol: 1, name: "node-smo", kernels: Object.keys(kernels), tolerance: 1e-3 }));
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, problem: { X, y, C, kernel }, probe } = JSON.parse(line);
  const k = kernels[kernel.name](kernel), { beta, b } = train(X, y, C, k);
  const probe_values = probe.map((z) => sum(X, (x, t) => beta[t] * k(x, z)) + b);
  console.log(JSON.stringify({ id, claim: { alpha: beta.map((v, t) => v * y[t]), b, probe_values } }));
});
