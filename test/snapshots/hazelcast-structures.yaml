kind: StatefulSet
name: shop
selector:
  matchLabels:
    app.kubernetes.io/instance: shop
    app.kubernetes.io/managed-by: hazelcast-platform-operator
    app.kubernetes.io/name: hazelcast
serviceName: shop
template:
  metadata:
    annotations:
      hazelcast.com/current-hazelcast-config-forcing-restart-checksum: 97e45688eb58f9fcce9eeba3a6c033d98d067dad700a33e79cf9322ca5da9a73
    labels:
      app.kubernetes.io/instance: shop
      app.kubernetes.io/managed-by: hazelcast-platform-operator
      app.kubernetes.io/name: hazelcast
  spec:
    affinity:
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: shop
                  app.kubernetes.io/managed-by: hazelcast-platform-operator
                  app.kubernetes.io/name: hazelcast
              topologyKey: kubernetes.io/hostname
            weight: 100
    containers:
      - env:
          - name: JAVA_OPTS
            value: -Dhazelcast.config=/data/hazelcast/hazelcast.yaml -XX:+UseContainerSupport -XX:MaxRAMPercentage=70 -Dhazelcast.stale.join.prevention.duration.seconds=5 -XX:+UseG1GC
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
        resources:
          limits:
            memory: 2Gi
          requests:
            cpu: 500m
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
    topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/instance: shop
        maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: ScheduleAnyway
    volumes:
      - name: hazelcast-storage
        secret:
          secretName: shop
      - emptyDir: {}
        name: tmp
