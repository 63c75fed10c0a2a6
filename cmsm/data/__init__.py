"""Files and named data sets as scored texts, and their folds."""
