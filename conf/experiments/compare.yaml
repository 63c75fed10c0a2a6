description: >
  The default method beside every rival that needs no extra. For your own data: cmsm sweep compare --data FILE

method: [adaptive, ologreg, constant, bow-ridge, bow-ologit, tfidf-ridge, vader]
