# For a few hundred trials: wider ranges than `default`, and more settings.
m: [4, 8, 16, 32, 64, 128, 256]
learning_rate: {factor: 30}
penalty: {factor: 300}
noise: {factor: 10}
dropout: {low: 0, high: 0.9}
averaging: {low: 0, high: 1}
start: [identity, gaussian]
word_scores: [true, false]
stems: [true, false]
loss: [huber, squared]
stages: [single, gradual]
