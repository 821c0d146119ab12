- name: 显示变量
  debug:
    msg: "{{ [title, role, port, owner, greeting, sizes, enabled, extra, secret | hash, inline | default('') | hash] }}"
- name: 命令
  command: echo 参数 chdir=/
  register: said
- debug: var=said.stdout
