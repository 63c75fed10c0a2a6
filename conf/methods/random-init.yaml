# randIni-GMSM (Asaadi & Rudolph 2017, section 4.1): a random start and one stage.
m: 200
block: 0
start: gaussian
noise: 0.1
word_scores: false
stages: single
optimiser: batch
loss: squared
learning_rate: 0.1
penalty: 0.01
max_iter: 50
patience: 0
rescale: false
