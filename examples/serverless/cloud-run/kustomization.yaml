# The Knative Service, for Cloud Run: outside the cluster, with its two secrets in Secret Manager.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../knative
patches:
  - target: { kind: Service, name: keelhook }
    patch: |
      - { op: remove, path: /metadata/namespace }
      # Neither caller can present a Google identity. The token guards the hooks.
      - { op: add, path: /metadata/annotations, value: { run.googleapis.com/invoker-iam-disabled: 'true' } }
      # A Google service account that may read the two secrets.
      - { op: replace, path: /spec/template/spec/serviceAccountName, value: keelhook@PROJECT.iam.gserviceaccount.com }
      - { op: remove, path: /spec/template/spec/containers/0/securityContext }
      - { op: replace, path: /spec/template/spec/containers/0/resources, value: { limits: { cpu: '1', memory: 512Mi } } }
      - { op: add, path: /spec/template/spec/volumes/0/secret/items, value: [{ key: latest, path: token }] }
      - op: add
        path: /spec/template/spec/volumes/-
        value: { name: kubeconfig, secret: { secretName: keelhook-kubeconfig, items: [{ key: latest, path: config }] } }
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value: { name: kubeconfig, mountPath: /etc/keelhook/kubeconfig, readOnly: true }
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: { name: KEELHOOK_KUBECONFIG, value: /etc/keelhook/kubeconfig/config }
