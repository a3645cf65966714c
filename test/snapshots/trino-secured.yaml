kind: Deployment
name: secured-coordinator
selector:
  matchLabels:
    app: presto-coordinator
    controller: secured
template:
  metadata:
    annotations:
      prestooperator.k8s.io/cluster-hash: d6755423e2cae7a68bce6d8a1b3bffea351cc0ae647b5d46a8c3d760a29285c9
      prestooperator.k8s.io/config-hash: 7aa63de9ee1b725ade6b020f3410240202f88e54358e16d83faeae9f385b6eb0
    labels:
      app: presto-coordinator
      controller: secured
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
                name: secured-presto-nodes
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
          - containerPort: 8443
            name: https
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
          - mountPath: /var/keelhook/tls
            name: tls
          - mountPath: /var/keelhook/passwords
            name: passwords
          - mountPath: /var/keelhook/spill
            name: spill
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
            - key: coordinator.access-control.properties
              path: access-control.properties
            - key: coordinator.access-rules.json
              path: access-rules.json
            - key: coordinator.config.properties
              path: config.properties
            - key: coordinator.jvm.config
              path: jvm.config
            - key: coordinator.node.properties
              path: node.properties
            - key: coordinator.password-authenticator.properties
              path: password-authenticator.properties
          name: secured-presto-configmap
        name: config
      - name: catalog-dir
        projected:
          sources:
            - configMap:
                items:
                  - key: tpch.properties
                    path: tpch.properties
                name: secured-catalog-configmap
      - emptyDir: {}
        name: data
      - name: tls
        secret:
          items:
            - key: keystore.pem
              path: keystore.pem
          secretName: secured-presto-keystore
      - name: passwords
        secret:
          items:
            - key: password.db
              path: password.db
          secretName: warehouse-users
      - emptyDir:
          sizeLimit: 20Gi
        name: spill
      - configMap:
          name: secured-catalog-configmap
        name: catalog
---
kind: Deployment
name: secured-worker
selector:
  matchLabels:
    app: presto-worker
    controller: secured
template:
  metadata:
    annotations:
      prestooperator.k8s.io/cluster-hash: d6755423e2cae7a68bce6d8a1b3bffea351cc0ae647b5d46a8c3d760a29285c9
      prestooperator.k8s.io/config-hash: daa04f045d1ca31c3002038e29a7d08c3d48814431264261285016010527927b
    labels:
      app: presto-worker
      controller: secured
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
                name: secured-presto-nodes
          - name: KEELHOOK_SHUTDOWN_USER
            valueFrom:
              secretKeyRef:
                key: shutdown-user
                name: secured-presto-nodes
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
          - mountPath: /var/keelhook/spill
            name: spill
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
          name: secured-presto-configmap
        name: config
      - name: catalog-dir
        projected:
          sources:
            - configMap:
                items:
                  - key: tpch.properties
                    path: tpch.properties
                name: secured-catalog-configmap
      - emptyDir: {}
        name: data
      - name: drain
        secret:
          items:
            - key: worker-rules.json
              path: worker-rules.json
          secretName: secured-presto-nodes
      - emptyDir:
          sizeLimit: 20Gi
        name: spill
      - configMap:
          name: secured-catalog-configmap
        name: catalog
