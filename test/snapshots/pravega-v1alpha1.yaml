kind: StatefulSet
name: classic-bookie
selector:
  matchLabels:
    app: pravega-cluster
    component: bookie
    pravega_cluster: classic
serviceName: classic-bookie-headless
template:
  metadata:
    annotations:
      pravega.pravega.io/config-hash: f0d82f3fb2947373f23709e9d780986caf1b1b39535d4951f34cda635d81588c
      pravega.version: 0.7.0
    labels:
      app: pravega-cluster
      component: bookie
      pravega_cluster: classic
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
                      - bookie
                  - key: pravega_cluster
                    operator: In
                    values:
                      - classic
              topologyKey: kubernetes.io/hostname
            weight: 100
    containers:
      - envFrom:
          - configMapRef:
              name: classic-bookie
        image: docker.io/pravega/bookkeeper:0.7.0
        imagePullPolicy: Always
        livenessProbe:
          failureThreshold: 4
          initialDelaySeconds: 60
          periodSeconds: 15
          tcpSocket:
            port: 3181
        name: bookie
        ports:
          - containerPort: 3181
            name: bookie
        readinessProbe:
          exec:
            command:
              - /bin/sh
              - -c
              - /opt/bookkeeper/bin/bookkeeper shell bookiesanity
          failureThreshold: 9
          initialDelaySeconds: 20
          periodSeconds: 10
          timeoutSeconds: 30
        resources:
          limits:
            cpu: "1"
            memory: 2Gi
          requests:
            cpu: 500m
            memory: 1Gi
        volumeMounts:
          - mountPath: /bk/ledgers
            name: ledger
          - mountPath: /bk/journal
            name: journal
          - mountPath: /bk/index
            name: index
          - mountPath: /tmp/dumpfile/heap
            name: heap-dump
    volumes:
      - emptyDir: {}
        name: heap-dump
volumeClaimTemplates:
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      labels:
        app: pravega-cluster
        component: bookie
        pravega_cluster: classic
      name: journal
      ownerReferences:
        - apiVersion: pravega.pravega.io/v1beta1
          kind: PravegaCluster
          name: classic
          uid: 00000000-0000-0000-0000-000000000000
    spec:
      accessModes:
        - ReadWriteOnce
      resources:
        requests:
          storage: 10Gi
      volumeMode: Filesystem
    status:
      phase: Pending
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      labels:
        app: pravega-cluster
        component: bookie
        pravega_cluster: classic
      name: ledger
      ownerReferences:
        - apiVersion: pravega.pravega.io/v1beta1
          kind: PravegaCluster
          name: classic
          uid: 00000000-0000-0000-0000-000000000000
    spec:
      accessModes:
        - ReadWriteOnce
      resources:
        requests:
          storage: 10Gi
      volumeMode: Filesystem
    status:
      phase: Pending
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      labels:
        app: pravega-cluster
        component: bookie
        pravega_cluster: classic
      name: index
      ownerReferences:
        - apiVersion: pravega.pravega.io/v1beta1
          kind: PravegaCluster
          name: classic
          uid: 00000000-0000-0000-0000-000000000000
    spec:
      accessModes:
        - ReadWriteOnce
      resources:
        requests:
          storage: 10Gi
      volumeMode: Filesystem
    status:
      phase: Pending
---
kind: StatefulSet
name: classic-pravega-segmentstore
selector:
  matchLabels:
    app: pravega-cluster
    component: pravega-segmentstore
    pravega_cluster: classic
serviceName: classic-pravega-segmentstore-headless
template:
  metadata:
    annotations:
      pravega.pravega.io/config-hash: 4a5f78b8ab7b6e0a5d118d16531c520ae675e95de9a29b139fe0d1647b04d100
      pravega.version: 0.7.0
    labels:
      app: pravega-cluster
      component: pravega-segmentstore
      pravega_cluster: classic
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
                      - classic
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
              name: classic-pravega-segmentstore
        image: docker.io/pravega/pravega:0.7.0
        imagePullPolicy: Always
        livenessProbe:
          failureThreshold: 4
          initialDelaySeconds: 300
          periodSeconds: 15
          tcpSocket:
            port: 12345
        name: pravega-segmentstore
        ports:
          - containerPort: 12345
            name: server
        readinessProbe:
          failureThreshold: 30
          periodSeconds: 10
          tcpSocket:
            port: 12345
        resources:
          limits:
            cpu: "1"
            memory: 2Gi
          requests:
            cpu: 500m
            memory: 1Gi
        volumeMounts:
          - mountPath: /tmp/dumpfile/heap
            name: heap-dump
          - mountPath: /tmp/pravega/cache
            name: cache
          - mountPath: /mnt/tier2
            name: tier2
    volumes:
      - emptyDir: {}
        name: heap-dump
      - name: tier2
        persistentVolumeClaim:
          claimName: pravega-tier2
volumeClaimTemplates:
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      labels:
        app: pravega-cluster
        component: pravega-segmentstore
        pravega_cluster: classic
      name: cache
    spec:
      accessModes:
        - ReadWriteOnce
      resources:
        requests:
          storage: 20Gi
      volumeMode: Filesystem
    status:
      phase: Pending
---
kind: Deployment
name: classic-pravega-controller
selector:
  matchLabels:
    app: pravega-cluster
    component: pravega-controller
    pravega_cluster: classic
template:
  metadata:
    annotations:
      pravega.pravega.io/config-hash: adbb7e327f514c52c539701999897ad9a45ef590e65155a72c075d97cb195bf1
      pravega.version: 0.7.0
    labels:
      app: pravega-cluster
      component: pravega-controller
      pravega_cluster: classic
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
                      - classic
              topologyKey: kubernetes.io/hostname
            weight: 100
    containers:
      - args:
          - controller
        envFrom:
          - configMapRef:
              name: classic-pravega-controller
        image: docker.io/pravega/pravega:0.7.0
        imagePullPolicy: Always
        livenessProbe:
          failureThreshold: 4
          initialDelaySeconds: 60
          periodSeconds: 15
          tcpSocket:
            port: 9090
        name: pravega-controller
        ports:
          - containerPort: 10080
            name: rest
          - containerPort: 9090
            name: grpc
        readinessProbe:
          failureThreshold: 12
          periodSeconds: 5
          tcpSocket:
            port: 9090
        resources:
          limits:
            cpu: 500m
            memory: 1Gi
          requests:
            cpu: 250m
            memory: 512Mi
        volumeMounts:
          - mountPath: /tmp/dumpfile/heap
            name: heap-dump
    volumes:
      - emptyDir: {}
        name: heap-dump
