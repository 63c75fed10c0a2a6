"""Raw text to tokens: one tokeniser for training, scoring and serving."""
