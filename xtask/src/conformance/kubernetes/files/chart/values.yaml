greeting: hello
answer: none
storage: false
