# Metacontroller from its own manifests, with the settings that we recommend.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - https://github.com/metacontroller/metacontroller/manifests/production?ref=v4.17.2
  - disruption-budget.yaml
patches:
  - path: settings.yaml
