# A rival: class-weighted logistic regression on tf-idf weights of word and character n-grams.
