description: >
  The default method without each of its parts. `python -m benchmarks.ablation` tabulates the validation rows.

data: [scl-opp, scl-nma, mpqa]
repeats: 2
grids:
  - {label: default}
  - {label: no channels (m=2), m: 2}
  - {label: no shared vectors, sharing: false}
  - {label: no pieces, stems: false}
  - {label: no list of function words, function_words: false}
  - {label: no dropout, dropout: 0}
  - {label: no running average, averaging: 0}
  - {label: no word scores at the start, word_scores: false}
  - {label: six channels (m=8), m: 8}
  - {label: squared loss, loss: squared}
