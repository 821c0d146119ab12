apiVersion: example.com/v1
kind: Sample
metadata: {name: scalars}
spec:
  booleans: [y, Y, n, N, yes, No, ON, off, True, FALSE, yEs, "y"]
  nulls: [~, null, Null, NULL, nil, ""]
  empty:
  integers: [0, -7, +7, 0644, 0o17, 0O17, 0x1F, 0X1f, -0x10, 0b101, -0b11, 1_000, 08, 9223372036854775807]
  floats: [1.5, 1.0, 1e3, 1E-2, .5, -.5, 1., 1_0.5, 2.5e+2]
  text: [1:30, 12:30:45, 2024-01-02, 2024-01-02T03:04:05Z, =, 1.2.3, 0x, 1e, _1, ., -x, +, 1e999, 0x-1, inf, nan, 500m, 1Gi]
  tagged: [!!str 1, !!str yes]
  keys: {2: a, y: b, 0x10: c, 1.5: d, off: e}
