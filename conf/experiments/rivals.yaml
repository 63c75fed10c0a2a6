description: >
  The rivals that need the teacher and fasttext extras, on the folds of `paper`. `cmsm report` adds them to its tables.

method: [svr, embeddings, fasttext]
grids:
  - {name: section42, data: scl-opp, split: phrases}
  # MPQA has ten times the phrases to embed, so it gets a smaller and faster model than the presets'.
  - {name: table2, data: mpqa, teacher: sentence-transformers/all-MiniLM-L6-v2}
