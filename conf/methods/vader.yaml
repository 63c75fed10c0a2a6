# A rival: VADER's lexicon and rules, mapped onto the labels' scale.
