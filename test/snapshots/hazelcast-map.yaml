kind: StatefulSet
name: web
selector:
  matchLabels:
    app.kubernetes.io/instance: web
    app.kubernetes.io/managed-by: hazelcast-platform-operator
    app.kubernetes.io/name: hazelcast
serviceName: web
template:
  metadata:
    annotations:
      hazelcast.com/current-hazelcast-config-forcing-restart-checksum: e33046d846f196e629b067d0c9a317220e0349ff123ee551a7462878c335309f
      keelhook/high-availability-mode: ZONE
    labels:
      app.kubernetes.io/instance: web
      app.kubernetes.io/managed-by: hazelcast-platform-operator
      app.kubernetes.io/name: hazelcast
  spec:
    affinity:
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: web
                  app.kubernetes.io/managed-by: hazelcast-platform-operator
                  app.kubernetes.io/name: hazelcast
              topologyKey: kubernetes.io/hostname
            weight: 100
    containers:
      - env:
          - name: KEELHOOK_PLACE
            valueFrom:
              fieldRef:
                fieldPath: metadata.annotations['keelhook/zone']
          - name: JAVA_OPTS
            value: -Dhazelcast.config=/data/hazelcast/hazelcast.yaml -XX:+UseContainerSupport -Dhazelcast.stale.join.prevention.duration.seconds=5 -Dkeelhook.place=$(KEELHOOK_PLACE)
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
            memory: 1Gi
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
    initContainers:
      - command:
          - /bin/sh
          - -c
          - |-
            trap 'exit 1' TERM
            while [ ! -s /etc/keelhook/zone ]; do sleep 1; done
        image: docker.io/hazelcast/hazelcast:5.4.0
        imagePullPolicy: IfNotPresent
        name: wait-for-keelhook
        resources:
          limits:
            memory: 1Gi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
              - ALL
          readOnlyRootFilesystem: true
        volumeMounts:
          - mountPath: /etc/keelhook
            name: keelhook-assigned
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
            app.kubernetes.io/instance: web
            app.kubernetes.io/managed-by: hazelcast-platform-operator
            app.kubernetes.io/name: hazelcast
        maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: ScheduleAnyway
    volumes:
      - name: hazelcast-storage
        secret:
          secretName: web
      - emptyDir: {}
        name: tmp
      - downwardAPI:
          items:
            - fieldRef:
                fieldPath: metadata.annotations['keelhook/zone']
              path: zone
        name: keelhook-assigned
