apiVersion: example.com/v1
kind: IndexedJob
metadata:
  name: print
spec:
  completions: 4
  parallelism: 2
  template:
    spec:
      containers:
        - name: print
          image: busybox:1.37
          command: [printenv, JOB_INDEX]
