---
# 所有主机
greeting: 你好
sizes: [1, 2]
enabled: yes
