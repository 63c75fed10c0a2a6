description: >
  The experiments of Asaadi & Rudolph (2017) at the paper's settings, with the rivals that need no extra.
  Needs SCL-OPP and MPQA. `cmsm report` finds each table by its grid's name.

grids:
  # Section 4.1. A table's first cell is the reference of its paired tests.
  - name: table2
    data: mpqa
    method: gradual
    m: 3
    learning_rate: 0.01
    max_iter: 200
    repeats: 10
    probes: &phrases
      [good, very good, not good, not very good, bad, very bad, not bad, not very bad,
       very very good, very very bad, not really good, really not good]
  - name: table2
    data: mpqa
    method: [ologreg, constant, bow-ridge, bow-ologit, tfidf-ridge, vader, adaptive]
    probes: *phrases
  - name: table4
    data: mpqa
    method: [gradual, random-init]
    m: 3
    learning_rate: 0.01
    max_iter: 200
    repeats: 10
    probes: *phrases
  - name: mpqa-m50
    data: mpqa
    method: gradual
    m: [3]
    learning_rate: 0.01
    max_iter: 200
    repeats: 10
    probes: *phrases
  - {name: mpqa-m50, data: mpqa, method: gradual, m: [50], learning_rate: 0.01, max_iter: 200, probes: *phrases}

  # Section 4.2, where the presets hold the paper's settings. Its row for m=200 is Table 5's.
  - {name: table5, data: scl-opp, split: phrases, method: [gradual, random-init], m: 200, repeats: 10}
  - {name: table6, data: scl-opp, split: phrases, method: gradual, m: [1, 2, 3, 10, 20, 50, 100], repeats: 5}
  - {name: table6, data: scl-opp, split: phrases, method: gradual, m: [200], repeats: 10}
  - {name: table6, data: scl-opp, split: phrases, method: gradual, m: [300], repeats: 5}

  # The paper does not say which rows it tests on, so the other two splits run as well, with one repeat.
  - {name: table5, data: scl-opp, split: [rows, longest], method: [gradual, random-init], m: 200}
  - {name: table6, data: scl-opp, split: [rows, longest], method: gradual, m: [1, 2, 3, 10, 20, 50, 100, 200, 300]}

  - {name: section42, data: scl-opp, split: phrases, method: gradual, m: 200, repeats: 10}
  - name: section42
    data: scl-opp
    split: phrases
    method: [ologreg, constant, bow-ridge, bow-ologit, tfidf-ridge, vader, adaptive]
