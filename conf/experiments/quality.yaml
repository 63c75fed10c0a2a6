description: >
  The default method beside its rivals, over ten splits (five model seeds on SST, which has one split).
  `make quality` tabulates it. Needs the fasttext extra.

repeats: 10
grids:
  - {data: scl-opp, split: [longest, phrases], label: "{method}", method: [adaptive, bow-ridge, tfidf-ridge, vader]}
  - {data: [scl-nma, mpqa], label: "{method}", method: [adaptive, bow-ridge, tfidf-ridge, vader]}
  - {data: scl-opp, split: [longest, phrases], label: adaptive + lexicon, lexicon: vader}
  - {data: [scl-nma, mpqa], label: adaptive + lexicon, lexicon: vader}
  - {data: sst, label: adaptive, repeats: 5, keep_models: true}
  - {data: sst, label: adaptive + lexicon, lexicon: vader, repeats: 5, keep_models: true}
  - {data: sst, label: "{method}", method: [bow-ridge, tfidf-ridge, vader, fasttext], repeats: 1}
