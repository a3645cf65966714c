kind: Deployment
name: analytics-coordinator
selector:
  matchLabels:
    app: presto-coordinator
    controller: analytics
template:
  metadata:
    annotations:
      prestooperator.k8s.io/config-hash: fbbfca4f83775b97244148ebf787615b4d264adb87b9b6a3080eefa1ca53e2b2
    labels:
      app: presto-coordinator
      controller: analytics
  spec:
    containers:
      - command:
          - /opt/presto-server/bin/launcher
          - run
          - -Dnode.id=$(POD_NAME)
        env:
          - name: POD_NAME
            valueFrom:
              fieldRef:
                fieldPath: metadata.name
          - name: ORDERS_PASSWORD
            valueFrom:
              secretKeyRef:
                key: password
                name: orders-db
        image: docker.io/prestodb/presto:0.293
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /v1/info
            port: 8080
            scheme: HTTP
          periodSeconds: 10
          timeoutSeconds: 5
        name: presto-coordinator
        ports:
          - containerPort: 8080
            name: http
        readinessProbe:
          exec:
            command:
              - /bin/sh
              - -c
              - curl --silent --noproxy '*' --max-time 4 http://localhost:8080/v1/info | grep -q '"starting":false'
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          limits:
            memory: 8Gi
          requests:
            cpu: "1"
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
              - ALL
        startupProbe:
          failureThreshold: 120
          httpGet:
            path: /v1/info
            port: 8080
            scheme: HTTP
          periodSeconds: 5
        volumeMounts:
          - mountPath: /opt/presto-server/etc
            name: config
          - mountPath: /opt/presto-server/etc/catalog
            name: catalog-dir
          - mountPath: /etc/passwd
            name: passwd
            subPath: passwd
          - mountPath: /var/lib/presto/data
            name: data
    enableServiceLinks: false
    securityContext:
      fsGroup: 1000
      runAsGroup: 1000
      runAsNonRoot: true
      runAsUser: 1000
      seccompProfile:
        type: RuntimeDefault
    volumes:
      - configMap:
          items:
            - key: coordinator.config.properties
              path: config.properties
            - key: coordinator.jvm.config
              path: jvm.config
            - key: coordinator.node.properties
              path: node.properties
          name: analytics-presto-configmap
        name: config
      - name: catalog-dir
        projected:
          sources:
            - configMap:
                items:
                  - key: orders.properties
                    path: orders.properties
                name: analytics-catalog-configmap
            - secret:
                name: lake-catalog
      - configMap:
          items:
            - key: passwd
              path: passwd
          name: analytics-presto-configmap
        name: passwd
      - emptyDir: {}
        name: data
      - configMap:
          name: analytics-catalog-configmap
        name: catalog
---
kind: Deployment
name: analytics-worker
selector:
  matchLabels:
    app: presto-worker
    controller: analytics
template:
  metadata:
    annotations:
      prestooperator.k8s.io/config-hash: 19a466cc237fe9868d39d80b3ec38be2e67b87bda2a2e69810528be7ff6aeee5
    labels:
      app: presto-worker
      controller: analytics
  spec:
    affinity:
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app: presto-worker
                  controller: analytics
              topologyKey: kubernetes.io/hostname
            weight: 100
    containers:
      - command:
          - /opt/presto-server/bin/launcher
          - run
          - -Dnode.id=$(POD_NAME)
        env:
          - name: POD_NAME
            valueFrom:
              fieldRef:
                fieldPath: metadata.name
          - name: ORDERS_PASSWORD
            valueFrom:
              secretKeyRef:
                key: password
                name: orders-db
        image: docker.io/prestodb/presto:0.293
        lifecycle:
          preStop:
            exec:
              command:
                - /bin/sh
                - /opt/presto-server/etc/pre-stop.sh
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /v1/info
            port: 8080
            scheme: HTTP
          periodSeconds: 10
          timeoutSeconds: 5
        name: presto-worker
        ports:
          - containerPort: 8080
            name: http
        readinessProbe:
          exec:
            command:
              - /bin/sh
              - -c
              - curl --silent --noproxy '*' --max-time 4 http://localhost:8080/v1/info | grep -q '"starting":false'
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          limits:
            memory: 16Gi
          requests:
            cpu: "4"
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
              - ALL
        startupProbe:
          failureThreshold: 120
          httpGet:
            path: /v1/info
            port: 8080
            scheme: HTTP
          periodSeconds: 5
        volumeMounts:
          - mountPath: /opt/presto-server/etc
            name: config
          - mountPath: /opt/presto-server/etc/catalog
            name: catalog-dir
          - mountPath: /etc/passwd
            name: passwd
            subPath: passwd
          - mountPath: /var/lib/presto/data
            name: data
    enableServiceLinks: false
    securityContext:
      fsGroup: 1000
      runAsGroup: 1000
      runAsNonRoot: true
      runAsUser: 1000
      seccompProfile:
        type: RuntimeDefault
    terminationGracePeriodSeconds: 420
    volumes:
      - configMap:
          items:
            - key: worker.config.properties
              path: config.properties
            - key: worker.jvm.config
              path: jvm.config
            - key: worker.node.properties
              path: node.properties
            - key: pre-stop.sh
              path: pre-stop.sh
          name: analytics-presto-configmap
        name: config
      - name: catalog-dir
        projected:
          sources:
            - configMap:
                items:
                  - key: orders.properties
                    path: orders.properties
                name: analytics-catalog-configmap
            - secret:
                name: lake-catalog
      - configMap:
          items:
            - key: passwd
              path: passwd
          name: analytics-presto-configmap
        name: passwd
      - emptyDir: {}
        name: data
      - configMap:
          name: analytics-catalog-configmap
        name: catalog
