# A rival: one RBF support-vector regressor for each phrase length, on word embeddings. Needs the teacher extra.
teacher: sentence-transformers/all-mpnet-base-v2
