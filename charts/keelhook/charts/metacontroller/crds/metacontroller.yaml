# Helm never upgrades these, so they have no schema that could go out of date. Nor does it delete them.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: compositecontrollers.metacontroller.k8s.io
  annotations:
    api-approved.kubernetes.io: unapproved, the group is Metacontroller's
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: metacontroller.k8s.io
  scope: Cluster
  names: { kind: CompositeController, plural: compositecontrollers }
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: decoratorcontrollers.metacontroller.k8s.io
  annotations:
    api-approved.kubernetes.io: unapproved, the group is Metacontroller's
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: metacontroller.k8s.io
  scope: Cluster
  names: { kind: DecoratorController, plural: decoratorcontrollers }
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: controllerrevisions.metacontroller.k8s.io
  annotations:
    api-approved.kubernetes.io: unapproved, the group is Metacontroller's
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: metacontroller.k8s.io
  scope: Namespaced
  names: { kind: ControllerRevision, plural: controllerrevisions }
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true }
