namePrefix: my-
configMapGenerator:
  - {name: settings, literals: [a=b]}
