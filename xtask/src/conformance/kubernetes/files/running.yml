# What a kubelet would report of the pod with two containers in workloads.yml.
status:
  phase: Running
  containerStatuses:
    - {name: a, image: a, imageID: a, ready: true, started: true, restartCount: 1, state: {running: {}}}
    - {name: b, image: b, imageID: b, ready: true, started: true, restartCount: 1, state: {running: {}}}
