# The gradual method, started from the identity plus noise.
m: 200
block: 0
start: identity
noise: 0.01
word_scores: true
stages: gradual
optimiser: batch
loss: squared
learning_rate: 0.1
penalty: 0.01
max_iter: 50
patience: 0
rescale: false
