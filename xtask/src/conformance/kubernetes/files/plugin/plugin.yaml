name: hello
version: 1.0.0
description: Greets
command: echo hello
