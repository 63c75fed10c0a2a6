# A rival: ridge regression on word counts.
