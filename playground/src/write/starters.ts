// What the editor can start from. Each mistake is the working version with one thing changed.
const HEAD = `import numpy as np


def backward(self, x, y):
    """Fill in self.dw[l] and self.db[l] for one example.

    forward(x) has run, and y is one-hot. Layer 0 is the input.
    self.w[l] has a row for each unit of layer l.
    """
    w, z, a, delta = self.w, self.z, self.a, self.delta
    last = self.L - 1
`;

const BLANK = `${HEAD}
    # 1. delta[last], from a[last] and y

    # 2. delta[l] for each hidden layer, last to first,
    #    from w[l + 1], delta[l + 1] and self.phi_d(z[l])

    # 3. self.dw[l] and self.db[l], from delta[l] and a[l - 1]
`;

const WORKING = `${HEAD}
    delta[last] = a[last] - y
    for l in range(last - 1, 0, -1):
        delta[l] = (w[l + 1].T @ delta[l + 1]) * self.phi_d(z[l])
    for l in range(1, self.L):
        self.dw[l] = np.outer(delta[l], a[l - 1])
        self.db[l] = delta[l]
`;

export const STARTERS: Record<string, { name: string; code: string }> = {
  blank: { name: "A blank function", code: BLANK },
  slope: { name: "Mistake: no slope", code: WORKING.replace(" * self.phi_d(z[l])", "") },
  value: {
    name: "Mistake: the slope of the wrong value",
    code: WORKING.replace("phi_d(z[l])", "phi_d(a[l])"),
  },
  sign: { name: "Mistake: the wrong sign", code: WORKING.replace("a[last] - y", "y - a[last]") },
  transpose: { name: "Mistake: no transpose", code: WORKING.replace(".T @", " @") },
  short: { name: "Mistake: a loop that ends early", code: WORKING.replace("- 1, 0, -1", "- 1, 1, -1") },
  bias: { name: "Mistake: no biases", code: WORKING.replace("        self.db[l] = delta[l]\n", "") },
  working: { name: "A working version", code: WORKING },
};
