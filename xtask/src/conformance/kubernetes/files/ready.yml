# What a kubelet would report of a pod that serves.
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
