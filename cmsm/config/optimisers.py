"""The optimisers. Each names its `cmsm.training.learner.Learner`, which is imported only when it runs."""

OPTIMISERS = {
    "adagrad": "cmsm.training.adaptive.learner:Adaptive",
    "batch": "cmsm.training.descent.blocks:Blocks",
    "online": "cmsm.training.descent.blocks:Blocks",
}
