# 清单
apiVersion: v1
kind: ConfigMap
metadata: {name: one, namespace: default}
data:
  greeting: 你好
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: two
  namespace: default
data:
  farewell: "再见"
