kind: StatefulSet
name: cache-redis
selector:
  matchLabels:
    anywhy.github.io/cluster-mode: replica
    app.kubernetes.io/component: redis
    app.kubernetes.io/instance: cache
    app.kubernetes.io/managed-by: redis-operator
    app.kubernetes.io/name: redis-cluster
serviceName: cache-redis-peer
template:
  metadata:
    annotations:
      anywhy.github.io/config-hash: 0ed8f08b667929b22bea553a1e4d25181e5a366aea31dc8776aca8e5a3fb1f64
    labels:
      anywhy.github.io/cluster-mode: replica
      app.kubernetes.io/component: redis
      app.kubernetes.io/instance: cache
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
                  app.kubernetes.io/instance: cache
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
            value: cache
          - name: COMPONENT
            value: redis
          - name: STOP_WRITES_WHEN_ISOLATED
            value: "true"
          - name: REDISCLI_AUTH
            valueFrom:
              secretKeyRef:
                key: password
                name: cache-password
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
        resources:
          limits:
            memory: 2Gi
          requests:
            cpu: 250m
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
          - mountPath: /etc/redis-password
            name: password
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
          name: cache-redis-conf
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
          secretName: cache-redis-internal
      - name: password
        secret:
          items:
            - key: password
              path: password
          secretName: cache-password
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
          storage: 4Gi
      volumeMode: Filesystem
    status:
      phase: Pending
---
kind: StatefulSet
name: cache-sentinel
selector:
  matchLabels:
    anywhy.github.io/cluster-mode: replica
    app.kubernetes.io/component: sentinel
    app.kubernetes.io/instance: cache
    app.kubernetes.io/managed-by: redis-operator
    app.kubernetes.io/name: redis-cluster
serviceName: cache-sentinel-peer
template:
  metadata:
    annotations:
      anywhy.github.io/config-hash: 98632cc5470fd06e0e074e2c4930b21b0fbac0afb3ce66a857b183070a89ed9e
    labels:
      anywhy.github.io/cluster-mode: replica
      app.kubernetes.io/component: sentinel
      app.kubernetes.io/instance: cache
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
                  app.kubernetes.io/component: sentinel
                  app.kubernetes.io/instance: cache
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
            value: cache
          - name: COMPONENT
            value: sentinel
          - name: REDISCLI_AUTH
            valueFrom:
              secretKeyRef:
                key: password
                name: cache-password
        image: docker.io/redis:7.4
        imagePullPolicy: IfNotPresent
        livenessProbe:
          exec:
            command:
              - /bin/sh
              - /etc/redis/probe.sh
              - live
          failureThreshold: 6
          periodSeconds: 10
          timeoutSeconds: 5
        name: sentinel
        ports:
          - containerPort: 26379
            name: sentinel
        readinessProbe:
          exec:
            command:
              - /bin/sh
              - /etc/redis/probe.sh
              - ready
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          requests:
            cpu: 50m
            memory: 32Mi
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
          - mountPath: /etc/redis-password
            name: password
            readOnly: true
    enableServiceLinks: false
    securityContext:
      fsGroup: 999
      runAsGroup: 999
      runAsNonRoot: true
      runAsUser: 999
      seccompProfile:
        type: RuntimeDefault
    terminationGracePeriodSeconds: 30
    volumes:
      - configMap:
          name: cache-redis-conf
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
          secretName: cache-redis-internal
      - name: password
        secret:
          items:
            - key: password
              path: password
          secretName: cache-password
