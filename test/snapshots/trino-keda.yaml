kind: Deployment
name: adhoc-coordinator
selector:
  matchLabels:
    app: presto-coordinator
    controller: adhoc
template:
  metadata:
    annotations:
      prestooperator.k8s.io/cluster-hash: af4ec84e87a66816110ede1fd74a9bf052b2e8834f95b9ff220c3781e1e40604
      prestooperator.k8s.io/config-hash: e4610eb5c53a06c09ed484dc9f3d1788c0e77c353d38825c64e39164865c83b4
    labels:
      app: presto-coordinator
      controller: adhoc
  spec:
    containers:
      - command:
          - /usr/lib/trino/bin/launcher
          - run
          - --etc-dir
          - /etc/trino
          - -Dnode.id=$(POD_NAME)
        env:
          - name: POD_NAME
            valueFrom:
              fieldRef:
                fieldPath: metadata.name
          - name: KEELHOOK_SHARED_SECRET
            valueFrom:
              secretKeyRef:
                key: shared-secret
                name: adhoc-presto-nodes
        image: docker.io/trinodb/trino:483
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
              - case "$(curl --silent --noproxy '*' --max-time 4 http://localhost:8080/v1/info)" in *'"starting":false'*) exit 0 ;; esac; exit 1
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          limits:
            memory: 4Gi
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
          - mountPath: /etc/trino
            name: config
          - mountPath: /etc/trino/catalog
            name: catalog-dir
          - mountPath: /data/trino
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
            - key: coordinator.resource-groups.json
              path: resource-groups.json
            - key: coordinator.resource-groups.properties
              path: resource-groups.properties
          name: adhoc-presto-configmap
        name: config
      - name: catalog-dir
        projected:
          sources:
            - configMap:
                items:
                  - key: tpch.properties
                    path: tpch.properties
                name: adhoc-catalog-configmap
      - emptyDir: {}
        name: data
      - configMap:
          name: adhoc-catalog-configmap
        name: catalog
---
kind: Deployment
name: adhoc-worker
selector:
  matchLabels:
    app: presto-worker
    controller: adhoc
template:
  metadata:
    annotations:
      prestooperator.k8s.io/cluster-hash: af4ec84e87a66816110ede1fd74a9bf052b2e8834f95b9ff220c3781e1e40604
      prestooperator.k8s.io/config-hash: c0a3715d294d7ea9df0554e65e331ef241de5fd859e9ffc60fe83c33524a1879
    labels:
      app: presto-worker
      controller: adhoc
  spec:
    containers:
      - command:
          - /usr/lib/trino/bin/launcher
          - run
          - --etc-dir
          - /etc/trino
          - -Dnode.id=$(POD_NAME)
        env:
          - name: POD_NAME
            valueFrom:
              fieldRef:
                fieldPath: metadata.name
          - name: KEELHOOK_SHARED_SECRET
            valueFrom:
              secretKeyRef:
                key: shared-secret
                name: adhoc-presto-nodes
          - name: KEELHOOK_SHUTDOWN_USER
            valueFrom:
              secretKeyRef:
                key: shutdown-user
                name: adhoc-presto-nodes
        image: docker.io/trinodb/trino:483
        lifecycle:
          preStop:
            exec:
              command:
                - /bin/sh
                - /etc/trino/pre-stop.sh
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
              - case "$(curl --silent --noproxy '*' --max-time 4 http://localhost:8080/v1/info)" in *'"starting":false'*) exit 0 ;; esac; exit 1
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          limits:
            memory: 8Gi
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
          - mountPath: /etc/trino
            name: config
          - mountPath: /etc/trino/catalog
            name: catalog-dir
          - mountPath: /data/trino
            name: data
          - mountPath: /var/keelhook/drain
            name: drain
    enableServiceLinks: false
    securityContext:
      fsGroup: 1000
      runAsGroup: 1000
      runAsNonRoot: true
      runAsUser: 1000
      seccompProfile:
        type: RuntimeDefault
    terminationGracePeriodSeconds: 360
    volumes:
      - configMap:
          items:
            - key: worker.access-control.properties
              path: access-control.properties
            - key: worker.config.properties
              path: config.properties
            - key: worker.jvm.config
              path: jvm.config
            - key: worker.node.properties
              path: node.properties
            - key: pre-stop.sh
              path: pre-stop.sh
          name: adhoc-presto-configmap
        name: config
      - name: catalog-dir
        projected:
          sources:
            - configMap:
                items:
                  - key: tpch.properties
                    path: tpch.properties
                name: adhoc-catalog-configmap
      - emptyDir: {}
        name: data
      - name: drain
        secret:
          items:
            - key: worker-rules.json
              path: worker-rules.json
          secretName: adhoc-presto-nodes
      - configMap:
          name: adhoc-catalog-configmap
        name: catalog
