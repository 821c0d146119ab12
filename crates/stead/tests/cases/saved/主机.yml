网站:
  hosts:
    # 主机
    乙:
      role: 后端
      port: 81
