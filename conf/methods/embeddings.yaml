# A rival: kernel regression on embeddings of whole phrases. Needs the teacher extra.
teacher: sentence-transformers/all-mpnet-base-v2
