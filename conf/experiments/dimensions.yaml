description: >
  How the size of the matrices matters to a method. For your own data: cmsm sweep dimensions --data FILE

m: [2, 3, 4, 8, 16, 32, 64]
