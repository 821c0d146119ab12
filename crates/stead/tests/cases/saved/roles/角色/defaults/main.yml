title: 标题
