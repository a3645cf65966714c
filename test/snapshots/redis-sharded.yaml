kind: StatefulSet
name: carts-shard-0
selector:
  matchLabels:
    anywhy.github.io/cluster-mode: cluster
    anywhy.github.io/shard: "0"
    app.kubernetes.io/component: redis
    app.kubernetes.io/instance: carts
    app.kubernetes.io/managed-by: redis-operator
    app.kubernetes.io/name: redis-cluster
serviceName: carts-redis-peer
template:
  metadata:
    annotations:
      anywhy.github.io/config-hash: 1991cf469acb16e72a0741f426b410ff53a73c6a2407b6ba82657336f088d6c8
    labels:
      anywhy.github.io/cluster-mode: cluster
      anywhy.github.io/shard: "0"
      app.kubernetes.io/component: redis
      app.kubernetes.io/instance: carts
      app.kubernetes.io/managed-by: redis-operator
      app.kubernetes.io/name: redis-cluster
  spec:
    affinity:
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  anywhy.github.io/cluster-mode: cluster
                  anywhy.github.io/shard: "0"
                  app.kubernetes.io/component: redis
                  app.kubernetes.io/instance: carts
                  app.kubernetes.io/managed-by: redis-operator
                  app.kubernetes.io/name: redis-cluster
              topologyKey: kubernetes.io/hostname
            weight: 100
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  anywhy.github.io/cluster-mode: cluster
                  anywhy.github.io/shard: "0"
                  app.kubernetes.io/component: redis
                  app.kubernetes.io/instance: carts
                  app.kubernetes.io/managed-by: redis-operator
                  app.kubernetes.io/name: redis-cluster
              topologyKey: topology.kubernetes.io/zone
            weight: 80
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  anywhy.github.io/cluster-mode: cluster
                  app.kubernetes.io/component: redis
                  app.kubernetes.io/instance: carts
                  app.kubernetes.io/managed-by: redis-operator
                  app.kubernetes.io/name: redis-cluster
              topologyKey: kubernetes.io/hostname
            weight: 1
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
            value: carts
          - name: COMPONENT
            value: redis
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
          - containerPort: 24637
            name: cluster-bus
        readinessProbe:
          exec:
            command:
              - /bin/sh
              - /etc/redis/probe.sh
              - ready
          periodSeconds: 2
          timeoutSeconds: 5
        resources:
          limits:
            memory: 512Mi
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
          name: carts-redis-conf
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
          secretName: carts-redis-internal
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
---
kind: StatefulSet
name: carts-shard-1
selector:
  matchLabels:
    anywhy.github.io/cluster-mode: cluster
    anywhy.github.io/shard: "1"
    app.kubernetes.io/component: redis
    app.kubernetes.io/instance: carts
    app.kubernetes.io/managed-by: redis-operator
    app.kubernetes.io/name: redis-cluster
serviceName: carts-redis-peer
template:
  metadata:
    annotations:
      anywhy.github.io/config-hash: 1991cf469acb16e72a0741f426b410ff53a73c6a2407b6ba82657336f088d6c8
    labels:
      anywhy.github.io/cluster-mode: cluster
      anywhy.github.io/shard: "1"
      app.kubernetes.io/component: redis
      app.kubernetes.io/instance: carts
      app.kubernetes.io/managed-by: redis-operator
      app.kubernetes.io/name: redis-cluster
  spec:
    affinity:
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  anywhy.github.io/cluster-mode: cluster
                  anywhy.github.io/shard: "1"
                  app.kubernetes.io/component: redis
                  app.kubernetes.io/instance: carts
                  app.kubernetes.io/managed-by: redis-operator
                  app.kubernetes.io/name: redis-cluster
              topologyKey: kubernetes.io/hostname
            weight: 100
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  anywhy.github.io/cluster-mode: cluster
                  anywhy.github.io/shard: "1"
                  app.kubernetes.io/component: redis
                  app.kubernetes.io/instance: carts
                  app.kubernetes.io/managed-by: redis-operator
                  app.kubernetes.io/name: redis-cluster
              topologyKey: topology.kubernetes.io/zone
            weight: 80
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  anywhy.github.io/cluster-mode: cluster
                  app.kubernetes.io/component: redis
                  app.kubernetes.io/instance: carts
                  app.kubernetes.io/managed-by: redis-operator
                  app.kubernetes.io/name: redis-cluster
              topologyKey: kubernetes.io/hostname
            weight: 1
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
            value: carts
          - name: COMPONENT
            value: redis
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
          - containerPort: 24637
            name: cluster-bus
        readinessProbe:
          exec:
            command:
              - /bin/sh
              - /etc/redis/probe.sh
              - ready
          periodSeconds: 2
          timeoutSeconds: 5
        resources:
          limits:
            memory: 512Mi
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
          name: carts-redis-conf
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
          secretName: carts-redis-internal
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
---
kind: StatefulSet
name: carts-shard-2
selector:
  matchLabels:
    anywhy.github.io/cluster-mode: cluster
    anywhy.github.io/shard: "2"
    app.kubernetes.io/component: redis
    app.kubernetes.io/instance: carts
    app.kubernetes.io/managed-by: redis-operator
    app.kubernetes.io/name: redis-cluster
serviceName: carts-redis-peer
template:
  metadata:
    annotations:
      anywhy.github.io/config-hash: 1991cf469acb16e72a0741f426b410ff53a73c6a2407b6ba82657336f088d6c8
    labels:
      anywhy.github.io/cluster-mode: cluster
      anywhy.github.io/shard: "2"
      app.kubernetes.io/component: redis
      app.kubernetes.io/instance: carts
      app.kubernetes.io/managed-by: redis-operator
      app.kubernetes.io/name: redis-cluster
  spec:
    affinity:
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  anywhy.github.io/cluster-mode: cluster
                  anywhy.github.io/shard: "2"
                  app.kubernetes.io/component: redis
                  app.kubernetes.io/instance: carts
                  app.kubernetes.io/managed-by: redis-operator
                  app.kubernetes.io/name: redis-cluster
              topologyKey: kubernetes.io/hostname
            weight: 100
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  anywhy.github.io/cluster-mode: cluster
                  anywhy.github.io/shard: "2"
                  app.kubernetes.io/component: redis
                  app.kubernetes.io/instance: carts
                  app.kubernetes.io/managed-by: redis-operator
                  app.kubernetes.io/name: redis-cluster
              topologyKey: topology.kubernetes.io/zone
            weight: 80
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  anywhy.github.io/cluster-mode: cluster
                  app.kubernetes.io/component: redis
                  app.kubernetes.io/instance: carts
                  app.kubernetes.io/managed-by: redis-operator
                  app.kubernetes.io/name: redis-cluster
              topologyKey: kubernetes.io/hostname
            weight: 1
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
            value: carts
          - name: COMPONENT
            value: redis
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
          - containerPort: 24637
            name: cluster-bus
        readinessProbe:
          exec:
            command:
              - /bin/sh
              - /etc/redis/probe.sh
              - ready
          periodSeconds: 2
          timeoutSeconds: 5
        resources:
          limits:
            memory: 512Mi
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
          name: carts-redis-conf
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
          secretName: carts-redis-internal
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
