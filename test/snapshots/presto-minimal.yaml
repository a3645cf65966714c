kind: Deployment
name: demo-coordinator
selector:
  matchLabels:
    app: presto-coordinator
    controller: demo
template:
  metadata:
    annotations:
      prestooperator.k8s.io/config-hash: 32918c8fc81f881382d3b559eb4d1b9463695525dd4f7d0470fbf4dfec4e7f31
    labels:
      app: presto-coordinator
      controller: demo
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
            memory: 2Gi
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
          name: demo-presto-configmap
        name: config
      - name: catalog-dir
        projected:
          sources:
            - configMap:
                items:
                  - key: tpch.properties
                    path: tpch.properties
                name: demo-catalog-configmap
      - configMap:
          items:
            - key: passwd
              path: passwd
          name: demo-presto-configmap
        name: passwd
      - emptyDir: {}
        name: data
      - configMap:
          name: demo-catalog-configmap
        name: catalog
---
kind: Deployment
name: demo-worker
selector:
  matchLabels:
    app: presto-worker
    controller: demo
template:
  metadata:
    annotations:
      prestooperator.k8s.io/config-hash: 4b4123f0152bf7301caf5e45c410c82864d7451546bd452719f94c98bb77d91a
    labels:
      app: presto-worker
      controller: demo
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
    terminationGracePeriodSeconds: 360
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
          name: demo-presto-configmap
        name: config
      - name: catalog-dir
        projected:
          sources:
            - configMap:
                items:
                  - key: tpch.properties
                    path: tpch.properties
                name: demo-catalog-configmap
      - configMap:
          items:
            - key: passwd
              path: passwd
          name: demo-presto-configmap
        name: passwd
      - emptyDir: {}
        name: data
      - configMap:
          name: demo-catalog-configmap
        name: catalog
