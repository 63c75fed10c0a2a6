# A rival: ordered logistic regression on word counts.
