# A rival: the training rows' median for every phrase.
