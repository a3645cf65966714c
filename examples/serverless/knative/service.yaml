# Keelhook as a Knative Service, in the cluster that it serves. ../cloud-run adapts it to Cloud Run.
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: keelhook
  namespace: keelhook
spec:
  template:
    spec:
      # As long as the API server and Metacontroller wait.
      timeoutSeconds: 30
      serviceAccountName: keelhook
      containers:
        # Built from Keelhook's Dockerfile, or from your project's.
        - image: registry.example.com/keelhook
          # The platform ends TLS, sets PORT, and sends no call to an instance that it is stopping.
          args: [serve, --plain-http, --drain-seconds=0]
          env:
            # The same as for `keelhook manifests --operators`.
            - name: KEELHOOK_OPERATORS
              value: presto
            - name: KEELHOOK_TOKEN_FILE
              value: /etc/keelhook/token
            - name: NODE_OPTIONS
              value: --max-old-space-size=256 --max-semi-space-size=4
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 512Mi }
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
          volumeMounts:
            - name: token
              mountPath: /etc/keelhook/token
              readOnly: true
      volumes:
        - name: token
          secret:
            secretName: keelhook-token
