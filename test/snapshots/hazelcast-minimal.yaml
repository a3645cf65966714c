kind: StatefulSet
name: cache
selector:
  matchLabels:
    app.kubernetes.io/instance: cache
    app.kubernetes.io/managed-by: hazelcast-platform-operator
    app.kubernetes.io/name: hazelcast
serviceName: cache
template:
  metadata:
    annotations:
      hazelcast.com/current-hazelcast-config-forcing-restart-checksum: 956a90f3b68a99549cb3a724514b5a2962a16c9c9d4805496efddd4829bfe993
    labels:
      app.kubernetes.io/instance: cache
      app.kubernetes.io/managed-by: hazelcast-platform-operator
      app.kubernetes.io/name: hazelcast
  spec:
    affinity:
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: cache
                  app.kubernetes.io/managed-by: hazelcast-platform-operator
                  app.kubernetes.io/name: hazelcast
              topologyKey: kubernetes.io/hostname
            weight: 100
    containers:
      - env:
          - name: JAVA_OPTS
            value: -Dhazelcast.config=/data/hazelcast/hazelcast.yaml -XX:+UseContainerSupport -Dhazelcast.stale.join.prevention.duration.seconds=5
          - name: LOGGING_LEVEL
            value: INFO
        image: docker.io/hazelcast/hazelcast:5.4.0
        imagePullPolicy: IfNotPresent
        livenessProbe:
          failureThreshold: 10
          httpGet:
            path: /hazelcast/health/node-state
            port: 8081
          periodSeconds: 10
          timeoutSeconds: 10
        name: hazelcast
        ports:
          - containerPort: 5701
            name: hazelcast
          - containerPort: 5702
            name: member-port
          - containerPort: 8081
            name: rest-port
        readinessProbe:
          failureThreshold: 10
          httpGet:
            path: /hazelcast/health/ready
            port: 8081
          periodSeconds: 10
          timeoutSeconds: 10
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
              - ALL
          readOnlyRootFilesystem: true
        volumeMounts:
          - mountPath: /data/hazelcast
            name: hazelcast-storage
          - mountPath: /tmp
            name: tmp
    enableServiceLinks: false
    securityContext:
      fsGroup: 65534
      runAsNonRoot: true
      runAsUser: 65534
      seccompProfile:
        type: RuntimeDefault
    terminationGracePeriodSeconds: 600
    volumes:
      - name: hazelcast-storage
        secret:
          secretName: cache
      - emptyDir: {}
        name: tmp
