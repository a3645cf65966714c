kind: Deployment
name: batch-coordinator
selector:
  matchLabels:
    app: presto-coordinator
    controller: batch
template:
  metadata:
    annotations:
      prestooperator.k8s.io/cluster-hash: dfa4d9911651c30941bcae4f504556cb14595ac99e6abbe09a491e4124a42804
      prestooperator.k8s.io/config-hash: f2ee49759a3169c150df858c539163236c563a966d2359fe1ba4039dd137bca9
    labels:
      app: presto-coordinator
      controller: batch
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
                name: batch-presto-nodes
        envFrom:
          - secretRef:
              name: exchange-login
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
            - key: coordinator.exchange-manager.properties
              path: exchange-manager.properties
            - key: coordinator.jvm.config
              path: jvm.config
            - key: coordinator.node.properties
              path: node.properties
          name: batch-presto-configmap
        name: config
      - name: catalog-dir
        projected:
          sources:
            - configMap:
                items:
                  - key: tpch.properties
                    path: tpch.properties
                name: batch-catalog-configmap
      - emptyDir: {}
        name: data
      - configMap:
          name: batch-catalog-configmap
        name: catalog
---
kind: Deployment
name: batch-worker
selector:
  matchLabels:
    app: presto-worker
    controller: batch
template:
  metadata:
    annotations:
      prestooperator.k8s.io/cluster-hash: dfa4d9911651c30941bcae4f504556cb14595ac99e6abbe09a491e4124a42804
      prestooperator.k8s.io/config-hash: 762b30703a28df53ae2ff74f69ccb83081534689c30392a913546c780b9dbbe8
    labels:
      app: presto-worker
      controller: batch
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
                name: batch-presto-nodes
          - name: KEELHOOK_SHUTDOWN_USER
            valueFrom:
              secretKeyRef:
                key: shutdown-user
                name: batch-presto-nodes
        envFrom:
          - secretRef:
              name: exchange-login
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
            memory: 6Gi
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
            - key: worker.exchange-manager.properties
              path: exchange-manager.properties
            - key: worker.jvm.config
              path: jvm.config
            - key: worker.node.properties
              path: node.properties
            - key: pre-stop.sh
              path: pre-stop.sh
          name: batch-presto-configmap
        name: config
      - name: catalog-dir
        projected:
          sources:
            - configMap:
                items:
                  - key: tpch.properties
                    path: tpch.properties
                name: batch-catalog-configmap
      - emptyDir: {}
        name: data
      - name: drain
        secret:
          items:
            - key: worker-rules.json
              path: worker-rules.json
          secretName: batch-presto-nodes
      - configMap:
          name: batch-catalog-configmap
        name: catalog
