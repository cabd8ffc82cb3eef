repo:
  namespace: memsat
  api: v2.0
