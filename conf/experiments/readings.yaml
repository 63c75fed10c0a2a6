description: >
  The plausible readings of what Asaadi & Rudolph (2017) leave open, at the paper's other settings.
  N(0, 0.1) may give a standard deviation or a variance (noise 0.316). The gradient may be summed or averaged, and
  applied once a pass or after each phrase. Any of three sets of SCL-OPP's rows may be the ones tested.
  gradual-identity is no reading: it starts at the identity, which the paper does not.

name: readings
method: gradual
data: scl-opp
split: [phrases, rows, longest]
m: 10

grids:
  - {noise: [0.1, 0.316], loss: [squared, mean-squared]}
  - {noise: [0.1, 0.316], optimiser: [online]}
  - {method: gradual-identity, optimiser: [batch, online], stages: [gradual, single]}
  - {name: table6, method: gradual-identity, split: phrases, m: [1, 2, 3, 10, 20, 50, 100, 200, 300]}

  - {data: mpqa, split: rows, m: 3, learning_rate: 0.01, max_iter: 200, noise: [0.1, 0.316], loss: [squared, mean-squared]}
  - {data: mpqa, split: rows, m: 3, learning_rate: 0.01, max_iter: 200, noise: [0.1, 0.316], optimiser: [online]}
  - {data: mpqa, split: rows, m: 3, learning_rate: 0.01, max_iter: 200, method: gradual-identity, optimiser: [batch, online]}
