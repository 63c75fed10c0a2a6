# A rival: fastText's classifier over the labels' levels. Needs the fasttext extra.
