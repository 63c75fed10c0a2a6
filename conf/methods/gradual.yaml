# Grad-GMSM (Asaadi & Rudolph 2017, section 3.2) at its SCL-OPP settings, reading N(0, 0.1) as a standard deviation.
m: 200
block: 0
start: gaussian
noise: 0.1
word_scores: true
stages: gradual
optimiser: batch
loss: squared
learning_rate: 0.1
penalty: 0.01
max_iter: 50
patience: 0
rescale: false
