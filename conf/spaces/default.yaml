# Each line is a setting of `cmsm train`: a list of choices, a range, or a factor either side of its default.
m: [4, 8, 16, 32, 64]
learning_rate: {factor: 5}
penalty: {factor: 30}
start: [identity, gaussian]
loss: [huber, squared]
stages: [single, gradual]
