apiVersion: skaffold/v4beta11
kind: Config
metadata:
  name: keelhook
build:
  artifacts:
    - image: keelhook
      docker:
        dockerfile: Dockerfile
manifests:
  kustomize:
    paths:
      - manifests/overlays/dev
  hooks:
    before:
      # Only once: Skaffold watches these files, and would deploy again for each renewal.
      - host:
          command: [sh, -c, 'test -f certs/tls.crt || (npm run --silent build && node bundle/main.js certs)']
deploy:
  kubectl:
    hooks:
      before:
        # Not among the manifests, which Skaffold deletes when it exits.
        - host:
            command:
              - sh
              - -c
              - kubectl --context "$SKAFFOLD_KUBE_CONTEXT" apply --server-side -f manifests/base/crds.yaml
