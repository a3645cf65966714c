kind: StatefulSet
name: orders-redis
selector:
  matchLabels:
    anywhy.github.io/cluster-mode: replica
    app.kubernetes.io/component: redis
    app.kubernetes.io/instance: orders
    app.kubernetes.io/managed-by: redis-operator
    app.kubernetes.io/name: redis-cluster
serviceName: orders-redis-peer
template:
  metadata:
    annotations:
      anywhy.github.io/config-hash: d1ab6d9436cd17e0c1e4f3f016337de177f55e2c3c78519b1ef8f1d931862aeb
    labels:
      anywhy.github.io/cluster-mode: replica
      app.kubernetes.io/component: redis
      app.kubernetes.io/instance: orders
      app.kubernetes.io/managed-by: redis-operator
      app.kubernetes.io/name: redis-cluster
  spec:
    affinity:
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  anywhy.github.io/cluster-mode: replica
                  app.kubernetes.io/component: redis
                  app.kubernetes.io/instance: orders
                  app.kubernetes.io/managed-by: redis-operator
                  app.kubernetes.io/name: redis-cluster
              topologyKey: kubernetes.io/hostname
            weight: 100
    containers:
      - command:
          - /bin/sh
          - /etc/redis/run.sh
        env:
          - name: POD_NAME
            valueFrom:
              fieldRef:
                fieldPath: metadata.name
          - name: POD_IP
            valueFrom:
              fieldRef:
                fieldPath: status.podIP
          - name: NAMESPACE
            valueFrom:
              fieldRef:
                fieldPath: metadata.namespace
          - name: CLUSTER_NAME
            value: orders
          - name: COMPONENT
            value: redis
          - name: STOP_WRITES_WHEN_ISOLATED
            value: "true"
        image: docker.io/redis:7.4
        imagePullPolicy: IfNotPresent
        lifecycle:
          preStop:
            exec:
              command:
                - /bin/sh
                - /etc/redis/pre-stop.sh
        name: redis
        ports:
          - containerPort: 6379
            name: redis
        readinessProbe:
          exec:
            command:
              - /bin/sh
              - /etc/redis/probe.sh
              - ready
          periodSeconds: 5
          timeoutSeconds: 5
        resources: {}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
              - ALL
        volumeMounts:
          - mountPath: /etc/redis
            name: config
          - mountPath: /run/redis
            name: runtime
          - mountPath: /etc/redis-users
            name: users
            readOnly: true
          - mountPath: /data
            name: redis
    enableServiceLinks: false
    securityContext:
      fsGroup: 999
      runAsGroup: 999
      runAsNonRoot: true
      runAsUser: 999
      seccompProfile:
        type: RuntimeDefault
    terminationGracePeriodSeconds: 120
    volumes:
      - configMap:
          name: orders-redis-conf
        name: config
      - emptyDir: {}
        name: runtime
      - name: users
        secret:
          items:
            - key: admin
              path: admin
            - key: replica
              path: replica
            - key: sentinel
              path: sentinel
          secretName: orders-redis-internal
volumeClaimTemplates:
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      name: redis
    spec:
      accessModes:
        - ReadWriteOnce
      resources:
        requests:
          storage: 1Gi
      volumeMode: Filesystem
    status:
      phase: Pending
