# Each line is a setting of `cmsm train`: a list of choices, a range, or a factor either side of its default.
m: {low: 4, high: 128, log: true}
learning_rate: {factor: 5}
penalty: {factor: 30}
start: [identity, gaussian]
loss: [huber, squared]
stages: [single, gradual]
