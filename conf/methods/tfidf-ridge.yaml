# A rival: ridge regression on tf-idf weights of word and character n-grams.
