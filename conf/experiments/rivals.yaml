description: >
  The rivals that need the teacher and fasttext extras, on the folds of `paper`. `cmsm report` adds them to its tables.

method: [svr, embeddings, fasttext]
grids:
  - {name: section42, data: scl-opp, split: phrases}
  - {name: table2, data: mpqa}
