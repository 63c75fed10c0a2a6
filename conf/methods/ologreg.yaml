# A rival: a reconstruction of Yessenalina & Cardie's Matrix-space OLogReg+BowInit.
m: 3
max_iter: 100
