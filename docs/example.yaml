# The picture in graph.md: coppice graph -o html -f docs/example.yaml
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: acme}}
  - apiVersion: coppice.dev/v1alpha1
    kind: Package
    metadata: {name: databases.1.4.0}
    spec:
      package: databases
      version: 1.4.0
      objects:
        - apiVersion: apiextensions.k8s.io/v1
          kind: CustomResourceDefinition
          metadata: {name: databases.example.com}
          spec:
            group: example.com
            scope: Namespaced
            names: {kind: Database, plural: databases}
            versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]

  - apiVersion: coppice.dev/v1alpha1
    kind: Tenant
    metadata: {name: shop}
    spec:
      owners: [{kind: Group, name: shop-team}]
      namespaceOptions: {quota: 10}
      resourceQuotas: {items: [{hard: {requests.cpu: "8", requests.memory: 32Gi}}]}
  - apiVersion: coppice.dev/v1alpha1
    kind: Tenant
    metadata: {name: payments}
    spec:
      parent: shop
      owners: [{kind: Group, name: payments-team}]
      resourceQuotas: {items: [{hard: {requests.cpu: "4"}}]}
  - apiVersion: coppice.dev/v1alpha1
    kind: Tenant
    metadata: {name: research}
    spec:
      owners: [{kind: Group, name: researchers}, {kind: ServiceAccount, name: "system:serviceaccount:ci:lab"}]
      namespaceOptions: {quota: 3}

  - &parent
    apiVersion: hnc.x-k8s.io/v1alpha2
    kind: HierarchyConfiguration
    metadata: {name: hierarchy, namespace: shop}
    spec: {parent: acme}
  - {<<: *parent, metadata: {name: hierarchy, namespace: research}}
  - &anchor {apiVersion: hnc.x-k8s.io/v1alpha2, kind: SubnamespaceAnchor, metadata: {name: shop-dev, namespace: shop}}
  - {<<: *anchor, metadata: {name: shop-prod, namespace: shop}}
  - {<<: *anchor, metadata: {name: payments-prod, namespace: payments}}
  - {<<: *anchor, metadata: {name: research-trial, namespace: research}}

  - &install
    apiVersion: coppice.dev/v1alpha1
    kind: PackageInstall
    metadata: {name: databases, namespace: shop}
    spec: {package: databases, version: 1.4.0}
  - {<<: *install, metadata: {name: databases, namespace: research-trial}, spec: {package: databases, version: 2.0.0}}

  - &pod
    apiVersion: v1
    kind: Pod
    metadata: {name: web, namespace: shop-prod}
    spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 3750m, memory: 6Gi}}}]}
  - {<<: *pod, metadata: {name: ledger, namespace: payments-prod}}
