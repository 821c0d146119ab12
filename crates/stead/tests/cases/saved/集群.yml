apiVersion: v1
kind: Config
# 集群
current-context: 实验室
contexts:
  - name: 实验室
    context: {cluster: 集群, user: 管理员}
clusters:
  - name: 集群
    cluster:
      server: http://127.0.0.1:PORT
users:
  - name: 管理员
    user:
      token: hush
