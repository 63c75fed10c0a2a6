description: >
  The default method without each of its parts. `python -m benchmarks.ablation` tabulates the validation rows.

data: [scl-opp, scl-nma, mpqa]
repeats: 2
grids:
  - {label: default}
  - {label: no shared matrices or channels, sharing: false}
  - {label: no stems, stems: false}
  - {label: no dropout, dropout: 0}
  - {label: no running average, averaging: 0}
  - {label: no word scores at the start, word_scores: false}
  - {label: one block (m=8), m: 8}
  - {label: squared loss, loss: squared}
  - {label: "one block, and no sharing, stems, dropout or average", sharing: false, stems: false, dropout: 0, averaging: 0, m: 8, noise: 0.02}
