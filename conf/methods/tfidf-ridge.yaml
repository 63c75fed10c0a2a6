# A rival: ridge regression on tf-idf weights of words and of pairs of neighbours.
