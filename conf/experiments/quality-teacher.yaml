description: >
  The default method with a teacher, beside a regressor on the same embeddings. Needs the teacher extra, and
  the first run spends most of its time embedding.

repeats: 10
teacher: sentence-transformers/all-mpnet-base-v2
grids:
  - {data: scl-opp, split: [longest, phrases], label: adaptive + teacher}
  - {data: scl-opp, split: [longest, phrases], label: embeddings, method: embeddings}
  # No teacher adds much on SCL-NMA, so it gets a small model and two splits.
  - {data: scl-nma, label: adaptive + teacher, teacher: sentence-transformers/all-MiniLM-L6-v2, repeats: 2}
  - {data: scl-nma, label: embeddings, method: embeddings, repeats: 2}
