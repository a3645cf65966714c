kind: StatefulSet
name: streams-pravega-segment-store
selector:
  matchLabels:
    app: pravega-cluster
    component: pravega-segmentstore
    pravega_cluster: streams
serviceName: streams-pravega-segmentstore-headless
template:
  metadata:
    annotations:
      pravega.pravega.io/config-hash: b516c3f1272df5f65af19f256a93f191827e989fd146431d24c745f1539c24bb
      pravega.version: 0.11.0
    labels:
      app: pravega-cluster
      component: pravega-segmentstore
      pravega_cluster: streams
  spec:
    affinity:
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchExpressions:
                  - key: component
                    operator: In
                    values:
                      - pravega-segmentstore
                  - key: pravega_cluster
                    operator: In
                    values:
                      - streams
              topologyKey: kubernetes.io/hostname
            weight: 100
    containers:
      - args:
          - segmentstore
        env:
          - name: POD_NAME
            valueFrom:
              fieldRef:
                fieldPath: metadata.name
          - name: POD_NAMESPACE
            valueFrom:
              fieldRef:
                fieldPath: metadata.namespace
        envFrom:
          - configMapRef:
              name: streams-pravega-segmentstore
        image: docker.io/pravega/pravega:0.11.0
        imagePullPolicy: Always
        livenessProbe:
          exec:
            command:
              - /bin/sh
              - -c
              - for scheme in http https; do url="$scheme://localhost:6061/v1/health/liveness"; curl -sk "$url" | grep -qx true && exit 0; done; exit 1
          failureThreshold: 4
          initialDelaySeconds: 300
          periodSeconds: 15
          successThreshold: 1
          timeoutSeconds: 5
        name: pravega-segmentstore
        ports:
          - containerPort: 12345
            name: server
        readinessProbe:
          exec:
            command:
              - /bin/sh
              - -c
              - for scheme in http https; do url="$scheme://localhost:6061/v1/health/readiness"; curl -sk "$url" | grep -qx true && exit 0; done; exit 1
          failureThreshold: 30
          initialDelaySeconds: 10
          periodSeconds: 10
          successThreshold: 1
          timeoutSeconds: 5
        resources:
          limits:
            cpu: "2"
            memory: 4Gi
          requests:
            cpu: "2"
            memory: 4Gi
        securityContext:
          privileged: false
        volumeMounts:
          - mountPath: /mnt/tier2
            name: tier2
    volumes:
      - name: tier2
        persistentVolumeClaim:
          claimName: pravega-tier2
---
kind: Deployment
name: streams-pravega-controller
selector:
  matchLabels:
    app: pravega-cluster
    component: pravega-controller
    pravega_cluster: streams
template:
  metadata:
    annotations:
      pravega.pravega.io/config-hash: f902e105826ac27819b21f70aa112618624812163ecb48ababdf0b2b628e035e
      pravega.version: 0.11.0
    labels:
      app: pravega-cluster
      component: pravega-controller
      pravega_cluster: streams
  spec:
    affinity:
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchExpressions:
                  - key: component
                    operator: In
                    values:
                      - pravega-controller
                  - key: pravega_cluster
                    operator: In
                    values:
                      - streams
              topologyKey: kubernetes.io/hostname
            weight: 100
    containers:
      - args:
          - controller
        envFrom:
          - configMapRef:
              name: streams-pravega-controller
        image: docker.io/pravega/pravega:0.11.0
        imagePullPolicy: Always
        livenessProbe:
          exec:
            command:
              - /bin/sh
              - -c
              - for scheme in http https; do url="$scheme://localhost:10080/v1/health/liveness"; curl -sk "$url" | grep -qx true && exit 0; done; exit 1
          failureThreshold: 4
          initialDelaySeconds: 60
          periodSeconds: 15
          successThreshold: 1
          timeoutSeconds: 5
        name: pravega-controller
        ports:
          - containerPort: 10080
            name: rest
          - containerPort: 9090
            name: grpc
        readinessProbe:
          exec:
            command:
              - /bin/sh
              - -c
              - for scheme in http https; do url="$scheme://localhost:10080/v1/health/readiness"; curl -sk "$url" | grep -qx true && exit 0; done; exit 1
          failureThreshold: 3
          initialDelaySeconds: 20
          periodSeconds: 10
          successThreshold: 3
          timeoutSeconds: 60
        resources:
          limits:
            cpu: 500m
            memory: 1Gi
          requests:
            cpu: 250m
            memory: 512Mi
        securityContext:
          privileged: false
