---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    coppice.dev/claimed-uid: 6c5eea7e-aef3-4572-90b4-c3eb5eae5f46
    coppice.dev/claims: "[{\"name\":\"queue\",\"namespace\":\"acme-prod\",\"uid\":\"20dbe75c-ec74-4482-bebb-79a190d1be8d\"},{\"name\":\"queue\",\"namespace\":\"shop-web\",\"uid\":\"c60e0a95-717d-48c2-bd42-fcf993019811\"}]"
    coppice.dev/package: queue.1.0.0
    coppice.dev/package-keys: "[[\"app\"],[]]"
  creationTimestamp: "2026-12-30T00:07:25Z"
  generation: 1
  labels:
    app: queue
    app.kubernetes.io/managed-by: coppice
    namespace.coppice.dev/acme-prod: "true"
    namespace.coppice.dev/shop-web: "true"
  managedFields: [{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/claimed-uid":{},"f:coppice.dev/claims":{},"f:coppice.dev/package":{},"f:coppice.dev/package-keys":{}},"f:labels":{".":{},"f:app":{},"f:app.kubernetes.io/managed-by":{},"f:namespace.coppice.dev/acme-prod":{},"f:namespace.coppice.dev/shop-web":{}}},"f:spec":{"f:conversion":{".":{},"f:strategy":{}},"f:group":{},"f:names":{"f:kind":{},"f:listKind":{},"f:plural":{},"f:singular":{}},"f:scope":{},"f:versions":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"},{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:acceptedNames":{"f:kind":{},"f:listKind":{},"f:plural":{},"f:singular":{}},"f:conditions":{"k:{\"type\":\"Established\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}},"k:{\"type\":\"NamesAccepted\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}}}},"manager":"kube-apiserver","operation":"Update","subresource":"status","time":"2026-12-30T00:07:25Z"}]
  name: queues.example.com
  uid: 6c5eea7e-aef3-4572-90b4-c3eb5eae5f46
spec:
  conversion:
    strategy: None
  group: example.com
  names:
    kind: Queue
    listKind: QueueList
    plural: queues
    singular: queue
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        type: object
    served: true
    storage: true
status:
  acceptedNames:
    kind: Queue
    listKind: QueueList
    plural: queues
    singular: queue
  conditions:
  - lastTransitionTime: "2026-12-30T00:07:25Z"
    message: no conflicts found
    reason: NoConflicts
    status: "True"
    type: NamesAccepted
  - lastTransitionTime: "2026-12-30T00:07:25Z"
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: "True"
    type: Established
  storedVersions:
  - v1
---
apiVersion: v1
kind: Namespace
metadata:
  annotations:
    team.example.com/contact: ann
  creationTimestamp: "2026-12-30T00:07:23Z"
  labels:
    acme.tree.hnc.x-k8s.io/depth: "0"
    hnc.x-k8s.io/included-namespace: "true"
    kubernetes.io/metadata.name: acme
    team.example.com/cost: "42"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:team.example.com/contact":{}},"f:labels":{"f:team.example.com/cost":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:23Z"},{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:kubernetes.io/metadata.name":{}}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:23Z"}]
  name: acme
  uid: 359b6463-543b-497f-897d-30b6cc02292e
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  annotations:
    hnc.x-k8s.io/subnamespace-of: acme
    team.example.com/contact: ann
  creationTimestamp: "2026-12-30T00:07:23Z"
  labels:
    acme-dev.tree.hnc.x-k8s.io/depth: "0"
    acme.tree.hnc.x-k8s.io/depth: "1"
    hnc.x-k8s.io/included-namespace: "true"
    kubernetes.io/metadata.name: acme-dev
    team.example.com/cost: "42"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:hnc.x-k8s.io/subnamespace-of":{},"f:team.example.com/contact":{}},"f:labels":{".":{},"f:acme-dev.tree.hnc.x-k8s.io/depth":{},"f:acme.tree.hnc.x-k8s.io/depth":{},"f:hnc.x-k8s.io/included-namespace":{},"f:kubernetes.io/metadata.name":{},"f:team.example.com/cost":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:23Z"}]
  name: acme-dev
  uid: c0f2ed4c-d095-4c42-8366-9c08ba54a765
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  annotations:
    team.example.com/contact: ann
  creationTimestamp: "2026-12-30T00:07:23Z"
  labels:
    acme-prod.tree.hnc.x-k8s.io/depth: "0"
    acme.tree.hnc.x-k8s.io/depth: "1"
    hnc.x-k8s.io/included-namespace: "true"
    kubernetes.io/metadata.name: acme-prod
    team.example.com/cost: "42"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:team.example.com/contact":{}},"f:labels":{"f:acme.tree.hnc.x-k8s.io/depth":{},"f:team.example.com/cost":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:23Z"},{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:kubernetes.io/metadata.name":{}}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:23Z"}]
  name: acme-prod
  uid: cbf45b79-b143-4a5f-9071-7837da0729db
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  annotations:
    frozen.guardrails.coppice.dev/cordoned: "true"
    frozen.guardrails.coppice.dev/no-wildcard-hostnames: "true"
    frozen.guardrails.coppice.dev/root: frozen
  creationTimestamp: "2026-12-30T00:07:25Z"
  labels:
    coppice.dev/cordoned: "true"
    coppice.dev/root-of: frozen
    coppice.dev/tenant: frozen
    frozen.tree.hnc.x-k8s.io/depth: "0"
    hnc.x-k8s.io/included-namespace: "true"
    kubernetes.io/metadata.name: frozen
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:frozen.guardrails.coppice.dev/cordoned":{},"f:frozen.guardrails.coppice.dev/no-wildcard-hostnames":{},"f:frozen.guardrails.coppice.dev/root":{}},"f:labels":{".":{},"f:coppice.dev/cordoned":{},"f:coppice.dev/root-of":{},"f:coppice.dev/tenant":{},"f:frozen.tree.hnc.x-k8s.io/depth":{},"f:hnc.x-k8s.io/included-namespace":{},"f:kubernetes.io/metadata.name":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: frozen
  uid: 7940a9d7-a609-47c4-a77a-465a7f6d80d5
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-30T00:07:23Z"
  labels:
    hnc.x-k8s.io/included-namespace: "true"
    kubernetes.io/metadata.name: orphan
    orphan.tree.hnc.x-k8s.io/depth: "0"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:kubernetes.io/metadata.name":{}}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:23Z"}]
  name: orphan
  uid: 1cb899dd-f5cf-4563-88dc-2397a7df2409
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  annotations:
    billing: shop
    shop.guardrails.coppice.dev/external-ips: 192.0.2.0/24
    shop.guardrails.coppice.dev/fixed-annotations: billing
    shop.guardrails.coppice.dev/fixed-labels: home,tier
    shop.guardrails.coppice.dev/forbidden-annotations: ""
    shop.guardrails.coppice.dev/forbidden-annotations-regex: ^admin\.example\.com/
    shop.guardrails.coppice.dev/forbidden-labels: trusted
    shop.guardrails.coppice.dev/forbidden-service-annotations: ""
    shop.guardrails.coppice.dev/forbidden-service-annotations-regex: ^lb\.example\.com/
    shop.guardrails.coppice.dev/forbidden-service-labels: exposed
    shop.guardrails.coppice.dev/hostnames: ""
    shop.guardrails.coppice.dev/hostnames-regex: \.shop\.example\.com$
    shop.guardrails.coppice.dev/ingress-classes: public
    shop.guardrails.coppice.dev/no-wildcard-hostnames: "true"
    shop.guardrails.coppice.dev/node-selector: pool=shop
    shop.guardrails.coppice.dev/priority-classes: ""
    shop.guardrails.coppice.dev/priority-classes-regex: ^shop-
    shop.guardrails.coppice.dev/pull-policies: Always,IfNotPresent
    shop.guardrails.coppice.dev/registries: registry.example.com
    shop.guardrails.coppice.dev/registries-regex: \.mirror\.example\.com$
    shop.guardrails.coppice.dev/required-annotations: billing=^[a-z%25=]+$
    shop.guardrails.coppice.dev/required-labels: tier=^gold$
    shop.guardrails.coppice.dev/root: shop
    shop.guardrails.coppice.dev/runtime-classes: ""
    shop.guardrails.coppice.dev/service-types: ClusterIP,ExternalName
    shop.guardrails.coppice.dev/storage-classes: standard
  creationTimestamp: "2026-12-30T00:07:24Z"
  labels:
    coppice.dev/root-of: shop
    coppice.dev/tenant: shop
    hnc.x-k8s.io/included-namespace: "true"
    home: shop
    kubernetes.io/metadata.name: shop
    shop.tree.hnc.x-k8s.io/depth: "0"
    tier: gold
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:billing":{},"f:shop.guardrails.coppice.dev/external-ips":{},"f:shop.guardrails.coppice.dev/fixed-annotations":{},"f:shop.guardrails.coppice.dev/fixed-labels":{},"f:shop.guardrails.coppice.dev/forbidden-annotations":{},"f:shop.guardrails.coppice.dev/forbidden-annotations-regex":{},"f:shop.guardrails.coppice.dev/forbidden-labels":{},"f:shop.guardrails.coppice.dev/forbidden-service-annotations":{},"f:shop.guardrails.coppice.dev/forbidden-service-annotations-regex":{},"f:shop.guardrails.coppice.dev/forbidden-service-labels":{},"f:shop.guardrails.coppice.dev/hostnames":{},"f:shop.guardrails.coppice.dev/hostnames-regex":{},"f:shop.guardrails.coppice.dev/ingress-classes":{},"f:shop.guardrails.coppice.dev/no-wildcard-hostnames":{},"f:shop.guardrails.coppice.dev/node-selector":{},"f:shop.guardrails.coppice.dev/priority-classes":{},"f:shop.guardrails.coppice.dev/priority-classes-regex":{},"f:shop.guardrails.coppice.dev/pull-policies":{},"f:shop.guardrails.coppice.dev/registries":{},"f:shop.guardrails.coppice.dev/registries-regex":{},"f:shop.guardrails.coppice.dev/required-annotations":{},"f:shop.guardrails.coppice.dev/required-labels":{},"f:shop.guardrails.coppice.dev/root":{},"f:shop.guardrails.coppice.dev/runtime-classes":{},"f:shop.guardrails.coppice.dev/service-types":{},"f:shop.guardrails.coppice.dev/storage-classes":{}},"f:labels":{".":{},"f:coppice.dev/root-of":{},"f:coppice.dev/tenant":{},"f:hnc.x-k8s.io/included-namespace":{},"f:home":{},"f:kubernetes.io/metadata.name":{},"f:shop.tree.hnc.x-k8s.io/depth":{},"f:tier":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:24Z"}]
  name: shop
  uid: 37b8eb7f-1065-49f3-9252-c38f22c1651a
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  annotations:
    billing: shop
    shop-pay.guardrails.coppice.dev/no-wildcard-hostnames: "true"
    shop-pay.guardrails.coppice.dev/registries: registry.example.com
    shop-pay.guardrails.coppice.dev/root: shop-pay
    shop.guardrails.coppice.dev/external-ips: 192.0.2.0/24
    shop.guardrails.coppice.dev/fixed-annotations: billing
    shop.guardrails.coppice.dev/fixed-labels: home,tier
    shop.guardrails.coppice.dev/forbidden-annotations: ""
    shop.guardrails.coppice.dev/forbidden-annotations-regex: ^admin\.example\.com/
    shop.guardrails.coppice.dev/forbidden-labels: trusted
    shop.guardrails.coppice.dev/forbidden-service-annotations: ""
    shop.guardrails.coppice.dev/forbidden-service-annotations-regex: ^lb\.example\.com/
    shop.guardrails.coppice.dev/forbidden-service-labels: exposed
    shop.guardrails.coppice.dev/hostnames: ""
    shop.guardrails.coppice.dev/hostnames-regex: \.shop\.example\.com$
    shop.guardrails.coppice.dev/ingress-classes: public
    shop.guardrails.coppice.dev/no-wildcard-hostnames: "true"
    shop.guardrails.coppice.dev/node-selector: pool=shop
    shop.guardrails.coppice.dev/priority-classes: ""
    shop.guardrails.coppice.dev/priority-classes-regex: ^shop-
    shop.guardrails.coppice.dev/pull-policies: Always,IfNotPresent
    shop.guardrails.coppice.dev/registries: registry.example.com
    shop.guardrails.coppice.dev/registries-regex: \.mirror\.example\.com$
    shop.guardrails.coppice.dev/required-annotations: billing=^[a-z%25=]+$
    shop.guardrails.coppice.dev/required-labels: tier=^gold$
    shop.guardrails.coppice.dev/root: shop
    shop.guardrails.coppice.dev/runtime-classes: ""
    shop.guardrails.coppice.dev/service-types: ClusterIP,ExternalName
    shop.guardrails.coppice.dev/storage-classes: standard
  creationTimestamp: "2026-12-30T00:07:24Z"
  labels:
    coppice.dev/root-of: shop-pay
    coppice.dev/tenant: shop-pay
    hnc.x-k8s.io/included-namespace: "true"
    home: shop
    kubernetes.io/metadata.name: shop-pay
    shop-pay.tree.hnc.x-k8s.io/depth: "0"
    shop.tree.hnc.x-k8s.io/depth: "1"
    tier: gold
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:billing":{},"f:shop-pay.guardrails.coppice.dev/no-wildcard-hostnames":{},"f:shop-pay.guardrails.coppice.dev/registries":{},"f:shop-pay.guardrails.coppice.dev/root":{},"f:shop.guardrails.coppice.dev/external-ips":{},"f:shop.guardrails.coppice.dev/fixed-annotations":{},"f:shop.guardrails.coppice.dev/fixed-labels":{},"f:shop.guardrails.coppice.dev/forbidden-annotations":{},"f:shop.guardrails.coppice.dev/forbidden-annotations-regex":{},"f:shop.guardrails.coppice.dev/forbidden-labels":{},"f:shop.guardrails.coppice.dev/forbidden-service-annotations":{},"f:shop.guardrails.coppice.dev/forbidden-service-annotations-regex":{},"f:shop.guardrails.coppice.dev/forbidden-service-labels":{},"f:shop.guardrails.coppice.dev/hostnames":{},"f:shop.guardrails.coppice.dev/hostnames-regex":{},"f:shop.guardrails.coppice.dev/ingress-classes":{},"f:shop.guardrails.coppice.dev/no-wildcard-hostnames":{},"f:shop.guardrails.coppice.dev/node-selector":{},"f:shop.guardrails.coppice.dev/priority-classes":{},"f:shop.guardrails.coppice.dev/priority-classes-regex":{},"f:shop.guardrails.coppice.dev/pull-policies":{},"f:shop.guardrails.coppice.dev/registries":{},"f:shop.guardrails.coppice.dev/registries-regex":{},"f:shop.guardrails.coppice.dev/required-annotations":{},"f:shop.guardrails.coppice.dev/required-labels":{},"f:shop.guardrails.coppice.dev/root":{},"f:shop.guardrails.coppice.dev/runtime-classes":{},"f:shop.guardrails.coppice.dev/service-types":{},"f:shop.guardrails.coppice.dev/storage-classes":{}},"f:labels":{".":{},"f:coppice.dev/root-of":{},"f:coppice.dev/tenant":{},"f:hnc.x-k8s.io/included-namespace":{},"f:home":{},"f:kubernetes.io/metadata.name":{},"f:shop-pay.tree.hnc.x-k8s.io/depth":{},"f:shop.tree.hnc.x-k8s.io/depth":{},"f:tier":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:24Z"}]
  name: shop-pay
  uid: 56b16d4d-438d-4585-8af2-90523b2cbfb5
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  annotations:
    billing: shop
    hnc.x-k8s.io/subnamespace-of: shop
    shop.guardrails.coppice.dev/external-ips: 192.0.2.0/24
    shop.guardrails.coppice.dev/fixed-annotations: billing
    shop.guardrails.coppice.dev/fixed-labels: home,tier
    shop.guardrails.coppice.dev/forbidden-annotations: ""
    shop.guardrails.coppice.dev/forbidden-annotations-regex: ^admin\.example\.com/
    shop.guardrails.coppice.dev/forbidden-labels: trusted
    shop.guardrails.coppice.dev/forbidden-service-annotations: ""
    shop.guardrails.coppice.dev/forbidden-service-annotations-regex: ^lb\.example\.com/
    shop.guardrails.coppice.dev/forbidden-service-labels: exposed
    shop.guardrails.coppice.dev/hostnames: ""
    shop.guardrails.coppice.dev/hostnames-regex: \.shop\.example\.com$
    shop.guardrails.coppice.dev/ingress-classes: public
    shop.guardrails.coppice.dev/no-wildcard-hostnames: "true"
    shop.guardrails.coppice.dev/node-selector: pool=shop
    shop.guardrails.coppice.dev/priority-classes: ""
    shop.guardrails.coppice.dev/priority-classes-regex: ^shop-
    shop.guardrails.coppice.dev/pull-policies: Always,IfNotPresent
    shop.guardrails.coppice.dev/registries: registry.example.com
    shop.guardrails.coppice.dev/registries-regex: \.mirror\.example\.com$
    shop.guardrails.coppice.dev/required-annotations: billing=^[a-z%25=]+$
    shop.guardrails.coppice.dev/required-labels: tier=^gold$
    shop.guardrails.coppice.dev/root: shop
    shop.guardrails.coppice.dev/runtime-classes: ""
    shop.guardrails.coppice.dev/service-types: ClusterIP,ExternalName
    shop.guardrails.coppice.dev/storage-classes: standard
  creationTimestamp: "2026-12-30T00:07:24Z"
  labels:
    coppice.dev/tenant: shop
    hnc.x-k8s.io/included-namespace: "true"
    home: shop
    kubernetes.io/metadata.name: shop-web
    shop-web.tree.hnc.x-k8s.io/depth: "0"
    shop.tree.hnc.x-k8s.io/depth: "1"
    tier: gold
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:billing":{},"f:hnc.x-k8s.io/subnamespace-of":{},"f:shop.guardrails.coppice.dev/external-ips":{},"f:shop.guardrails.coppice.dev/fixed-annotations":{},"f:shop.guardrails.coppice.dev/fixed-labels":{},"f:shop.guardrails.coppice.dev/forbidden-annotations":{},"f:shop.guardrails.coppice.dev/forbidden-annotations-regex":{},"f:shop.guardrails.coppice.dev/forbidden-labels":{},"f:shop.guardrails.coppice.dev/forbidden-service-annotations":{},"f:shop.guardrails.coppice.dev/forbidden-service-annotations-regex":{},"f:shop.guardrails.coppice.dev/forbidden-service-labels":{},"f:shop.guardrails.coppice.dev/hostnames":{},"f:shop.guardrails.coppice.dev/hostnames-regex":{},"f:shop.guardrails.coppice.dev/ingress-classes":{},"f:shop.guardrails.coppice.dev/no-wildcard-hostnames":{},"f:shop.guardrails.coppice.dev/node-selector":{},"f:shop.guardrails.coppice.dev/priority-classes":{},"f:shop.guardrails.coppice.dev/priority-classes-regex":{},"f:shop.guardrails.coppice.dev/pull-policies":{},"f:shop.guardrails.coppice.dev/registries":{},"f:shop.guardrails.coppice.dev/registries-regex":{},"f:shop.guardrails.coppice.dev/required-annotations":{},"f:shop.guardrails.coppice.dev/required-labels":{},"f:shop.guardrails.coppice.dev/root":{},"f:shop.guardrails.coppice.dev/runtime-classes":{},"f:shop.guardrails.coppice.dev/service-types":{},"f:shop.guardrails.coppice.dev/storage-classes":{}},"f:labels":{".":{},"f:coppice.dev/tenant":{},"f:hnc.x-k8s.io/included-namespace":{},"f:home":{},"f:kubernetes.io/metadata.name":{},"f:shop-web.tree.hnc.x-k8s.io/depth":{},"f:shop.tree.hnc.x-k8s.io/depth":{},"f:tier":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:24Z"}]
  name: shop-web
  uid: 311d0ffb-81e3-485e-8071-a1b971843b4a
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  annotations:
    coppice.dev/digest: c2bd325d50e22026f4d431952010c40d
  creationTimestamp: "2026-12-30T00:07:25Z"
  labels:
    coppice.dev/provider: tenant
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:coppice.dev/provider":{}},"f:ownerReferences":{".":{},"k:{\"uid\":\"299b5de8-2293-4a9f-9134-732bb48c26a7\"}":{}}},"f:rules":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: coppice.tenant.frozen
  ownerReferences:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    name: coppice-controller
    uid: 299b5de8-2293-4a9f-9134-732bb48c26a7
  uid: 9fb04064-d891-4326-9ecd-f2a68bacb8ce
rules:
- apiGroups:
  - ""
  resourceNames:
  - frozen
  resources:
  - namespaces
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - create
- apiGroups:
  - coppice.dev
  resources:
  - tenants
  verbs:
  - create
  - own
- apiGroups:
  - coppice.dev
  resourceNames:
  - frozen
  resources:
  - tenants
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  annotations:
    coppice.dev/digest: 717e1ec06ad3fe3454b80044d5df023e
  creationTimestamp: "2026-12-30T00:07:24Z"
  labels:
    coppice.dev/provider: tenant
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:coppice.dev/provider":{}},"f:ownerReferences":{".":{},"k:{\"uid\":\"299b5de8-2293-4a9f-9134-732bb48c26a7\"}":{}}},"f:rules":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: coppice.tenant.shop
  ownerReferences:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    name: coppice-controller
    uid: 299b5de8-2293-4a9f-9134-732bb48c26a7
  uid: 2625d770-2193-4892-b955-025301ce6da1
rules:
- apiGroups:
  - ""
  resourceNames:
  - shop
  - shop-pay
  - shop-web
  resources:
  - namespaces
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - create
- apiGroups:
  - coppice.dev
  resources:
  - tenants
  verbs:
  - create
  - own
- apiGroups:
  - coppice.dev
  resourceNames:
  - shop
  resources:
  - tenants
  verbs:
  - get
- apiGroups:
  - coppice.dev
  resourceNames:
  - shop-pay
  resources:
  - tenants
  verbs:
  - get
  - list
  - watch
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  annotations:
    coppice.dev/digest: b5eff18b735339326b666ee754b55228
  creationTimestamp: "2026-12-30T00:07:24Z"
  labels:
    coppice.dev/provider: tenant
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:coppice.dev/provider":{}},"f:ownerReferences":{".":{},"k:{\"uid\":\"299b5de8-2293-4a9f-9134-732bb48c26a7\"}":{}}},"f:rules":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:24Z"}]
  name: coppice.tenant.shop-pay
  ownerReferences:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    name: coppice-controller
    uid: 299b5de8-2293-4a9f-9134-732bb48c26a7
  uid: ca6d5b4e-78b6-44c8-a9fd-50714393debb
rules:
- apiGroups:
  - ""
  resourceNames:
  - shop-pay
  resources:
  - namespaces
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - create
- apiGroups:
  - coppice.dev
  resources:
  - tenants
  verbs:
  - create
  - own
- apiGroups:
  - coppice.dev
  resourceNames:
  - shop-pay
  resources:
  - tenants
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  annotations:
    coppice.dev/digest: e737cfe21c6a29bf9d4a1e31a054110e
  creationTimestamp: "2026-12-30T00:07:25Z"
  labels:
    coppice.dev/provider: tenant
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:coppice.dev/provider":{}},"f:ownerReferences":{".":{},"k:{\"uid\":\"299b5de8-2293-4a9f-9134-732bb48c26a7\"}":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: coppice.tenant.frozen
  ownerReferences:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    name: coppice-controller
    uid: 299b5de8-2293-4a9f-9134-732bb48c26a7
  uid: 7fd5e925-69b3-489d-be74-7af7454253a5
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: coppice.tenant.frozen
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: fay
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  annotations:
    coppice.dev/digest: dba91ee92fd36c25762a5884953ffb31
  creationTimestamp: "2026-12-30T00:07:24Z"
  labels:
    coppice.dev/provider: tenant
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:coppice.dev/provider":{}},"f:ownerReferences":{".":{},"k:{\"uid\":\"299b5de8-2293-4a9f-9134-732bb48c26a7\"}":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:24Z"}]
  name: coppice.tenant.shop
  ownerReferences:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    name: coppice-controller
    uid: 299b5de8-2293-4a9f-9134-732bb48c26a7
  uid: 62eeef52-1bfa-46a2-95a8-0f5a5d6b3476
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: coppice.tenant.shop
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: on-call
- kind: ServiceAccount
  name: deployer
  namespace: acme
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: sam
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  annotations:
    coppice.dev/digest: 1fb313bc551b11fd740af13d7e9dff86
  creationTimestamp: "2026-12-30T00:07:24Z"
  labels:
    coppice.dev/provider: tenant
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:coppice.dev/provider":{}},"f:ownerReferences":{".":{},"k:{\"uid\":\"299b5de8-2293-4a9f-9134-732bb48c26a7\"}":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:24Z"}]
  name: coppice.tenant.shop-pay
  ownerReferences:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    name: coppice-controller
    uid: 299b5de8-2293-4a9f-9134-732bb48c26a7
  uid: 62ba255e-60c1-4e60-b0e9-986c725bab89
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: coppice.tenant.shop-pay
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: pat
---
apiVersion: v1
kind: ServiceAccount
metadata:
  annotations:
    coppice.dev/digest: a9c598e471dfccb4874212e97e86fa7d
  creationTimestamp: "2026-12-30T00:07:25Z"
  labels:
    app.kubernetes.io/managed-by: coppice
    coppice.dev/provider: package
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:app.kubernetes.io/managed-by":{},"f:coppice.dev/provider":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: operator
  namespace: acme-prod
  uid: 0293d167-7b17-4406-a1d6-8ac191c3872e
---
apiVersion: v1
kind: ServiceAccount
metadata:
  annotations:
    coppice.dev/digest: a9c598e471dfccb4874212e97e86fa7d
  creationTimestamp: "2026-12-30T00:07:25Z"
  labels:
    app.kubernetes.io/managed-by: coppice
    coppice.dev/provider: package
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:app.kubernetes.io/managed-by":{},"f:coppice.dev/provider":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: operator
  namespace: shop-web
  uid: 186f8922-503d-4883-b653-97626a1ad4f3
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  creationTimestamp: "2026-12-30T00:07:23Z"
  labels:
    app.kubernetes.io/managed-by: hnc.x-k8s.io
    hnc.x-k8s.io/inherited-from: acme
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:app.kubernetes.io/managed-by":{},"f:hnc.x-k8s.io/inherited-from":{}}},"f:rules":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:23Z"}]
  name: reader
  namespace: acme-dev
  uid: 87fcf6dc-1bf1-4d89-8f32-a2a7b1a65be0
rules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  annotations:
    coppice.dev/digest: a70afba166cafa01e751f253035b0582
  creationTimestamp: "2026-12-30T00:07:25Z"
  labels:
    coppice.dev/provider: package
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:coppice.dev/provider":{}}},"f:rules":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: coppice.package.edit
  namespace: acme-prod
  uid: a5261da8-9aa5-4de4-a395-964cc994bffe
rules:
- apiGroups:
  - example.com
  resources:
  - queues
  - queues/status
  - queues/scale
  - queues/finalizers
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - deletecollection
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  annotations:
    coppice.dev/digest: b5215640f0854eeb3056108b8e110911
  creationTimestamp: "2026-12-30T00:07:25Z"
  labels:
    coppice.dev/provider: package
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:coppice.dev/provider":{}}},"f:rules":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: coppice.package.view
  namespace: acme-prod
  uid: 65eb10e3-4b01-41d0-9bf6-f4839bd0b12f
rules:
- apiGroups:
  - example.com
  resources:
  - queues
  - queues/status
  - queues/scale
  - queues/finalizers
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  creationTimestamp: "2026-12-30T00:07:23Z"
  labels:
    app.kubernetes.io/managed-by: hnc.x-k8s.io
    hnc.x-k8s.io/inherited-from: acme
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:app.kubernetes.io/managed-by":{},"f:hnc.x-k8s.io/inherited-from":{}}},"f:rules":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:23Z"}]
  name: reader
  namespace: acme-prod
  uid: 855013dd-ada4-4c84-b3ee-97f682ed412c
rules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  creationTimestamp: "2026-12-30T00:07:23Z"
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:rules":{}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:23Z"}]
  name: reader
  namespace: acme
  uid: a26d9126-7d8b-474b-b6bf-11a9dbd08766
rules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  annotations:
    coppice.dev/digest: a70afba166cafa01e751f253035b0582
  creationTimestamp: "2026-12-30T00:07:25Z"
  labels:
    coppice.dev/provider: package
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:coppice.dev/provider":{}}},"f:rules":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: coppice.package.edit
  namespace: shop-web
  uid: bf54c689-1025-456d-b0c5-7fe1c833dd5e
rules:
- apiGroups:
  - example.com
  resources:
  - queues
  - queues/status
  - queues/scale
  - queues/finalizers
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - deletecollection
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  annotations:
    coppice.dev/digest: b5215640f0854eeb3056108b8e110911
  creationTimestamp: "2026-12-30T00:07:25Z"
  labels:
    coppice.dev/provider: package
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:coppice.dev/provider":{}}},"f:rules":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: coppice.package.view
  namespace: shop-web
  uid: 72ed8b44-8895-4974-8985-00b921fe9831
rules:
- apiGroups:
  - example.com
  resources:
  - queues
  - queues/status
  - queues/scale
  - queues/finalizers
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  creationTimestamp: "2026-12-30T00:07:24Z"
  labels:
    app.kubernetes.io/managed-by: hnc.x-k8s.io
    hnc.x-k8s.io/inherited-from: acme
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:app.kubernetes.io/managed-by":{},"f:hnc.x-k8s.io/inherited-from":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:24Z"}]
  name: readers
  namespace: acme-dev
  uid: 02ac4781-2d6d-4d75-aaa0-62bb1ba57808
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: reader
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: readers
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  creationTimestamp: "2026-12-30T00:07:24Z"
  labels:
    app.kubernetes.io/managed-by: hnc.x-k8s.io
    hnc.x-k8s.io/inherited-from: acme
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:app.kubernetes.io/managed-by":{},"f:hnc.x-k8s.io/inherited-from":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:24Z"}]
  name: readers
  namespace: acme-prod
  uid: 5f17cc83-80f9-45b8-8413-8f5a60f92e9d
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: reader
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: readers
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  creationTimestamp: "2026-12-30T00:07:23Z"
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:roleRef":{},"f:subjects":{}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:23Z"}]
  name: readers
  namespace: acme
  uid: 78166a8d-0b98-4e57-90e3-434eb9e9619f
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: reader
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: readers
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  annotations:
    coppice.dev/digest: c433593a8817bcbd4a4c8c2584a246f2
  creationTimestamp: "2026-12-30T00:07:25Z"
  labels:
    coppice.dev/provider: tenant
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:coppice.dev/provider":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: coppice.tenant.frozen.0a43b43ff6898750
  namespace: frozen
  uid: 062ff07b-f2fe-401c-beb5-9f128dc9e84f
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: admin
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: fay
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  annotations:
    coppice.dev/digest: d0b1481c32d5973219656eb692ee2b8f
  creationTimestamp: "2026-12-30T00:07:25Z"
  labels:
    coppice.dev/provider: tenant
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:coppice.dev/provider":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: coppice.tenant.shop-pay.5f74d0620f76a9b2
  namespace: shop-pay
  uid: 8e5f1772-742e-49e4-9b61-8c49bc8837cf
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: admin
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: pat
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  annotations:
    coppice.dev/digest: a631440f5f477a60b4e885db73981fb8
  creationTimestamp: "2026-12-30T00:07:25Z"
  labels:
    coppice.dev/provider: tenant
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:coppice.dev/provider":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: coppice.tenant.shop-pay.6c52215fb47936f1
  namespace: shop-pay
  uid: 1df68043-c682-49ad-bfd1-f8c9d1f1e3fd
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: coppice-namespace-deleter
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: pat
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  annotations:
    coppice.dev/digest: 12f7874602c351e53709f11f7139ee91
  creationTimestamp: "2026-12-30T00:07:25Z"
  labels:
    app.kubernetes.io/managed-by: hnc.x-k8s.io
    coppice.dev/provider: tenant
    hnc.x-k8s.io/inherited-from: shop
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:app.kubernetes.io/managed-by":{},"f:coppice.dev/provider":{},"f:hnc.x-k8s.io/inherited-from":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: coppice.tenant.shop.0edbe2232a88e08f
  namespace: shop-pay
  uid: e256909c-1d40-45c3-ac9d-57d4b866dd02
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: edit
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: on-call
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  annotations:
    coppice.dev/digest: 69a454dcd9b91f7f858505af968ddb6d
  creationTimestamp: "2026-12-30T00:07:25Z"
  labels:
    app.kubernetes.io/managed-by: hnc.x-k8s.io
    coppice.dev/provider: tenant
    hnc.x-k8s.io/inherited-from: shop
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:app.kubernetes.io/managed-by":{},"f:coppice.dev/provider":{},"f:hnc.x-k8s.io/inherited-from":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: coppice.tenant.shop.4d7a5cb32a1a88ad
  namespace: shop-pay
  uid: 0c3546e3-3085-4db1-80ad-60dffc04422b
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: view
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: auditors
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  annotations:
    coppice.dev/digest: 684bdc16ef94607229adfce2efe1ae00
  creationTimestamp: "2026-12-30T00:07:25Z"
  labels:
    app.kubernetes.io/managed-by: hnc.x-k8s.io
    coppice.dev/provider: tenant
    hnc.x-k8s.io/inherited-from: shop
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:app.kubernetes.io/managed-by":{},"f:coppice.dev/provider":{},"f:hnc.x-k8s.io/inherited-from":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: coppice.tenant.shop.aa0f6c695bee0bbf
  namespace: shop-pay
  uid: 5f99d37f-538d-4ebd-8a6d-80fac3497617
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: coppice-namespace-editor
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: sam
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  annotations:
    coppice.dev/digest: c1d78316119eb17b59c1255bcb628ddb
  creationTimestamp: "2026-12-30T00:07:25Z"
  labels:
    app.kubernetes.io/managed-by: hnc.x-k8s.io
    coppice.dev/provider: tenant
    hnc.x-k8s.io/inherited-from: shop
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:app.kubernetes.io/managed-by":{},"f:coppice.dev/provider":{},"f:hnc.x-k8s.io/inherited-from":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: coppice.tenant.shop.d074653dae9e2516
  namespace: shop-pay
  uid: 604ffa2b-9fbc-428b-9590-7ec4e75ac3f2
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: admin
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: sam
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  annotations:
    coppice.dev/digest: 19f5404ed350c5390ced8c584acf3599
  creationTimestamp: "2026-12-30T00:07:25Z"
  labels:
    app.kubernetes.io/managed-by: hnc.x-k8s.io
    coppice.dev/provider: tenant
    hnc.x-k8s.io/inherited-from: shop
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:app.kubernetes.io/managed-by":{},"f:coppice.dev/provider":{},"f:hnc.x-k8s.io/inherited-from":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: coppice.tenant.shop.ed9dced5e9d45615
  namespace: shop-pay
  uid: 881c5d2a-0704-468e-abb2-1efb7c15ed02
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: view
subjects:
- kind: ServiceAccount
  name: deployer
  namespace: acme
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  annotations:
    coppice.dev/digest: fabbad3b2a79b16bf0ea1ae78105473a
  creationTimestamp: "2026-12-30T00:07:25Z"
  labels:
    coppice.dev/provider: package
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:coppice.dev/provider":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: coppice.package.edit
  namespace: shop-web
  uid: b6883eb4-7886-4805-a480-df2b774cf535
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: coppice.package.edit
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: on-call
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: sam
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  annotations:
    coppice.dev/digest: b68a5d4c6c0ac161c7b3144d051c3bb1
  creationTimestamp: "2026-12-30T00:07:25Z"
  labels:
    coppice.dev/provider: package
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:coppice.dev/provider":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: coppice.package.view
  namespace: shop-web
  uid: a9a3f870-705b-4251-bc83-e5fef7ef74bc
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: coppice.package.view
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: auditors
- kind: ServiceAccount
  name: deployer
  namespace: acme
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  annotations:
    coppice.dev/digest: 12f7874602c351e53709f11f7139ee91
  creationTimestamp: "2026-12-30T00:07:25Z"
  labels:
    app.kubernetes.io/managed-by: hnc.x-k8s.io
    coppice.dev/provider: tenant
    hnc.x-k8s.io/inherited-from: shop
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:app.kubernetes.io/managed-by":{},"f:coppice.dev/provider":{},"f:hnc.x-k8s.io/inherited-from":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: coppice.tenant.shop.0edbe2232a88e08f
  namespace: shop-web
  uid: d07c2f72-1feb-45ee-a0f9-d539417e3baf
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: edit
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: on-call
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  annotations:
    coppice.dev/digest: 69a454dcd9b91f7f858505af968ddb6d
  creationTimestamp: "2026-12-30T00:07:25Z"
  labels:
    app.kubernetes.io/managed-by: hnc.x-k8s.io
    coppice.dev/provider: tenant
    hnc.x-k8s.io/inherited-from: shop
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:app.kubernetes.io/managed-by":{},"f:coppice.dev/provider":{},"f:hnc.x-k8s.io/inherited-from":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: coppice.tenant.shop.4d7a5cb32a1a88ad
  namespace: shop-web
  uid: 8ecda461-be4f-42bb-a97c-846826db0d0b
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: view
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: auditors
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  annotations:
    coppice.dev/digest: 684bdc16ef94607229adfce2efe1ae00
  creationTimestamp: "2026-12-30T00:07:25Z"
  labels:
    app.kubernetes.io/managed-by: hnc.x-k8s.io
    coppice.dev/provider: tenant
    hnc.x-k8s.io/inherited-from: shop
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:app.kubernetes.io/managed-by":{},"f:coppice.dev/provider":{},"f:hnc.x-k8s.io/inherited-from":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: coppice.tenant.shop.aa0f6c695bee0bbf
  namespace: shop-web
  uid: 1c697b2e-089a-4d9b-a575-8cb9ca2af067
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: coppice-namespace-editor
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: sam
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  annotations:
    coppice.dev/digest: c1d78316119eb17b59c1255bcb628ddb
  creationTimestamp: "2026-12-30T00:07:25Z"
  labels:
    app.kubernetes.io/managed-by: hnc.x-k8s.io
    coppice.dev/provider: tenant
    hnc.x-k8s.io/inherited-from: shop
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:app.kubernetes.io/managed-by":{},"f:coppice.dev/provider":{},"f:hnc.x-k8s.io/inherited-from":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: coppice.tenant.shop.d074653dae9e2516
  namespace: shop-web
  uid: 72d34ca5-4861-47b8-bec8-9bc9b85dc195
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: admin
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: sam
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  annotations:
    coppice.dev/digest: 19f5404ed350c5390ced8c584acf3599
  creationTimestamp: "2026-12-30T00:07:25Z"
  labels:
    app.kubernetes.io/managed-by: hnc.x-k8s.io
    coppice.dev/provider: tenant
    hnc.x-k8s.io/inherited-from: shop
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:app.kubernetes.io/managed-by":{},"f:coppice.dev/provider":{},"f:hnc.x-k8s.io/inherited-from":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: coppice.tenant.shop.ed9dced5e9d45615
  namespace: shop-web
  uid: b4a6ffda-eed6-4b50-9102-ad5f3e415de2
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: view
subjects:
- kind: ServiceAccount
  name: deployer
  namespace: acme
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  annotations:
    coppice.dev/digest: 12f7874602c351e53709f11f7139ee91
  creationTimestamp: "2026-12-30T00:07:24Z"
  labels:
    coppice.dev/provider: tenant
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:coppice.dev/provider":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:24Z"}]
  name: coppice.tenant.shop.0edbe2232a88e08f
  namespace: shop
  uid: 21f0ab94-0a3a-4326-9324-1939061b5307
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: edit
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: on-call
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  annotations:
    coppice.dev/digest: 69a454dcd9b91f7f858505af968ddb6d
  creationTimestamp: "2026-12-30T00:07:24Z"
  labels:
    coppice.dev/provider: tenant
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:coppice.dev/provider":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:24Z"}]
  name: coppice.tenant.shop.4d7a5cb32a1a88ad
  namespace: shop
  uid: f2841013-37d9-4a2a-b8a5-50e20620f58d
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: view
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: auditors
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  annotations:
    coppice.dev/digest: 684bdc16ef94607229adfce2efe1ae00
  creationTimestamp: "2026-12-30T00:07:24Z"
  labels:
    coppice.dev/provider: tenant
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:coppice.dev/provider":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:24Z"}]
  name: coppice.tenant.shop.aa0f6c695bee0bbf
  namespace: shop
  uid: 666f945e-f66b-4fbf-afc0-685618212a55
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: coppice-namespace-editor
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: sam
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  annotations:
    coppice.dev/digest: c1d78316119eb17b59c1255bcb628ddb
  creationTimestamp: "2026-12-30T00:07:24Z"
  labels:
    coppice.dev/provider: tenant
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:coppice.dev/provider":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:24Z"}]
  name: coppice.tenant.shop.d074653dae9e2516
  namespace: shop
  uid: 0d7370f1-fe12-42a1-86eb-61d9df324383
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: admin
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: sam
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  annotations:
    coppice.dev/digest: 19f5404ed350c5390ced8c584acf3599
  creationTimestamp: "2026-12-30T00:07:24Z"
  labels:
    coppice.dev/provider: tenant
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:coppice.dev/provider":{}}},"f:roleRef":{},"f:subjects":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:24Z"}]
  name: coppice.tenant.shop.ed9dced5e9d45615
  namespace: shop
  uid: 23457011-8050-4615-ad47-d25916f4d8e0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: view
subjects:
- kind: ServiceAccount
  name: deployer
  namespace: acme
---
apiVersion: v1
data:
  k: v
kind: ConfigMap
metadata:
  annotations:
    note: copied
  creationTimestamp: "2026-12-30T00:07:23Z"
  labels:
    app: web
    app.kubernetes.io/managed-by: hnc.x-k8s.io
    hnc.x-k8s.io/inherited-from: acme
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:k":{}},"f:metadata":{"f:annotations":{".":{},"f:note":{}},"f:labels":{".":{},"f:app":{},"f:app.kubernetes.io/managed-by":{},"f:hnc.x-k8s.io/inherited-from":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:23Z"}]
  name: settings
  namespace: acme-dev
  uid: cca9a5dd-e43c-4187-9e66-301888db65ff
---
apiVersion: v1
data:
  k: v
kind: ConfigMap
metadata:
  annotations:
    note: copied
  creationTimestamp: "2026-12-30T00:07:23Z"
  labels:
    app: web
    app.kubernetes.io/managed-by: hnc.x-k8s.io
    hnc.x-k8s.io/inherited-from: acme
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:k":{}},"f:metadata":{"f:annotations":{".":{},"f:note":{}},"f:labels":{".":{},"f:app":{},"f:app.kubernetes.io/managed-by":{},"f:hnc.x-k8s.io/inherited-from":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:23Z"}]
  name: settings
  namespace: acme-prod
  uid: 732c527e-73cb-4076-a854-005fb710c40c
---
apiVersion: v1
data:
  k: v
kind: ConfigMap
metadata:
  annotations:
    local-note: not copied
    note: copied
  creationTimestamp: "2026-12-30T00:07:23Z"
  labels:
    app: web
    local: "true"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:k":{}},"f:metadata":{"f:annotations":{".":{},"f:local-note":{},"f:note":{}},"f:labels":{".":{},"f:app":{},"f:local":{}}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:23Z"}]
  name: settings
  namespace: acme
  uid: 23027633-9900-4eaf-841a-cf018cee0de1
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-30T00:07:23Z"
  labels:
    stays: "true"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:stays":{}}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:23Z"}]
  name: stays
  namespace: acme
  uid: 4a5d6913-0cd1-4148-a6d3-e7c2d6ada9e2
---
apiVersion: v1
data:
  k: dg==
kind: Secret
metadata:
  creationTimestamp: "2026-12-30T00:07:23Z"
  labels:
    app.kubernetes.io/managed-by: hnc.x-k8s.io
    hnc.x-k8s.io/inherited-from: acme
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:k":{}},"f:metadata":{"f:labels":{".":{},"f:app.kubernetes.io/managed-by":{},"f:hnc.x-k8s.io/inherited-from":{}}},"f:type":{}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:23Z"}]
  name: registry
  namespace: acme-prod
  uid: 0ab00623-633f-40a0-8402-5047a5080582
type: Opaque
---
apiVersion: v1
data:
  k: dg==
kind: Secret
metadata:
  annotations:
    propagate.hnc.x-k8s.io/treeSelect: acme-prod
  creationTimestamp: "2026-12-30T00:07:23Z"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:k":{}},"f:metadata":{"f:annotations":{".":{},"f:propagate.hnc.x-k8s.io/treeSelect":{}}},"f:type":{}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:23Z"}]
  name: registry
  namespace: acme
  uid: 7ad171a2-f98a-4219-aa76-c77b70585d0c
type: Opaque
---
apiVersion: v1
data:
  k: dg==
kind: Secret
metadata:
  creationTimestamp: "2026-12-30T00:07:24Z"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:k":{}},"f:type":{}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:24Z"}]
  name: api
  namespace: shop-web
  uid: e31078ea-018d-4f95-8647-6cc98bfdba85
type: Opaque
---
apiVersion: v1
kind: Service
metadata:
  creationTimestamp: "2026-12-30T00:07:23Z"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:clusterIP":{},"f:internalTrafficPolicy":{},"f:sessionAffinity":{},"f:type":{}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:23Z"}]
  name: web
  namespace: acme-dev
  uid: 9939907b-441d-4bef-bee2-9569e4b2e398
spec:
  clusterIP: None
  clusterIPs:
  - None
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  - IPv6
  ipFamilyPolicy: RequireDualStack
  sessionAffinity: None
  type: ClusterIP
status:
  loadBalancer: {}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    coppice.dev/digest: 469e26d16878787717f9687a3cb6e620
  creationTimestamp: "2026-12-30T00:07:25Z"
  generation: 1
  labels:
    app.kubernetes.io/managed-by: coppice
    coppice.dev/provider: package
  managedFields: [{"apiVersion":"apps/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:app.kubernetes.io/managed-by":{},"f:coppice.dev/provider":{}}},"f:spec":{"f:progressDeadlineSeconds":{},"f:replicas":{},"f:revisionHistoryLimit":{},"f:selector":{},"f:strategy":{"f:rollingUpdate":{".":{},"f:maxSurge":{},"f:maxUnavailable":{}},"f:type":{}},"f:template":{"f:metadata":{"f:labels":{".":{},"f:app":{}}},"f:spec":{"f:containers":{"k:{\"name\":\"operator\"}":{".":{},"f:image":{},"f:imagePullPolicy":{},"f:name":{},"f:resources":{},"f:terminationMessagePath":{},"f:terminationMessagePolicy":{}}},"f:dnsPolicy":{},"f:nodeSelector":{},"f:restartPolicy":{},"f:schedulerName":{},"f:securityContext":{},"f:serviceAccount":{},"f:serviceAccountName":{},"f:terminationGracePeriodSeconds":{}}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: operator
  namespace: acme-prod
  uid: eee06a87-cc78-48a7-8ad6-5bdcde3b04f2
spec:
  progressDeadlineSeconds: 600
  replicas: 0
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: operator
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      labels:
        app: operator
    spec:
      containers:
      - image: registry.example.com/operator:1.0.0
        imagePullPolicy: IfNotPresent
        name: operator
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      nodeSelector:
        pool: shop
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: operator
      serviceAccountName: operator
      terminationGracePeriodSeconds: 30
status: {}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    coppice.dev/digest: d2db6c0edb031bbd8405d19c4873ac17
  creationTimestamp: "2026-12-30T00:07:25Z"
  generation: 1
  labels:
    app.kubernetes.io/managed-by: coppice
    coppice.dev/provider: package
  managedFields: [{"apiVersion":"apps/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:app.kubernetes.io/managed-by":{},"f:coppice.dev/provider":{}}},"f:spec":{"f:progressDeadlineSeconds":{},"f:replicas":{},"f:revisionHistoryLimit":{},"f:selector":{},"f:strategy":{"f:rollingUpdate":{".":{},"f:maxSurge":{},"f:maxUnavailable":{}},"f:type":{}},"f:template":{"f:metadata":{"f:labels":{".":{},"f:app":{}}},"f:spec":{"f:containers":{"k:{\"name\":\"operator\"}":{".":{},"f:image":{},"f:imagePullPolicy":{},"f:name":{},"f:resources":{},"f:terminationMessagePath":{},"f:terminationMessagePolicy":{}}},"f:dnsPolicy":{},"f:nodeSelector":{},"f:restartPolicy":{},"f:schedulerName":{},"f:securityContext":{},"f:serviceAccount":{},"f:serviceAccountName":{},"f:terminationGracePeriodSeconds":{}}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: operator
  namespace: shop-web
  uid: 5a2cdf10-cd3a-4f79-ba0f-8a03c6edc62f
spec:
  progressDeadlineSeconds: 600
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: operator
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      labels:
        app: operator
    spec:
      containers:
      - image: registry.example.com/operator:1.0.0
        imagePullPolicy: IfNotPresent
        name: operator
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      nodeSelector:
        pool: shop
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: operator
      serviceAccountName: operator
      terminationGracePeriodSeconds: 30
status: {}
---
apiVersion: v1
eventTime: null
firstTimestamp: null
involvedObject:
  apiVersion: v1
  kind: ConfigMap
  name: settings
  namespace: acme
kind: Event
lastTimestamp: "2026-01-01T00:00:00Z"
message: A sample
metadata:
  creationTimestamp: "2026-12-30T00:07:24Z"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:involvedObject":{},"f:lastTimestamp":{},"f:message":{},"f:reason":{},"f:source":{"f:component":{}},"f:type":{}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:24Z"}]
  name: sample
  namespace: acme
  uid: 2cfcccd0-e610-482d-98f6-24d7e2293003
reason: CannotPropagateObject
reportingComponent: ""
reportingInstance: ""
source:
  component: hnc.x-k8s.io
type: Warning
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  annotations:
    coppice.dev/digest: 9fa05ff479521c8d25023e333a886f9d
  creationTimestamp: "2026-12-30T00:07:25Z"
  generation: 1
  labels:
    app.kubernetes.io/managed-by: hnc.x-k8s.io
    coppice.dev/provider: tenant
    hnc.x-k8s.io/inherited-from: shop
  managedFields: [{"apiVersion":"networking.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:app.kubernetes.io/managed-by":{},"f:coppice.dev/provider":{},"f:hnc.x-k8s.io/inherited-from":{}}},"f:spec":{"f:ingress":{},"f:policyTypes":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: coppice.tenant.shop.0
  namespace: shop-pay
  uid: 600fe89a-3c19-4dea-b28a-d042f789a739
spec:
  ingress:
  - ports:
    - port: 80
      protocol: TCP
  podSelector: {}
  policyTypes:
  - Ingress
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  annotations:
    coppice.dev/digest: 9fa05ff479521c8d25023e333a886f9d
  creationTimestamp: "2026-12-30T00:07:25Z"
  generation: 1
  labels:
    app.kubernetes.io/managed-by: hnc.x-k8s.io
    coppice.dev/provider: tenant
    hnc.x-k8s.io/inherited-from: shop
  managedFields: [{"apiVersion":"networking.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:app.kubernetes.io/managed-by":{},"f:coppice.dev/provider":{},"f:hnc.x-k8s.io/inherited-from":{}}},"f:spec":{"f:ingress":{},"f:policyTypes":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: coppice.tenant.shop.0
  namespace: shop-web
  uid: 82e0a4ea-8105-4e7d-8513-4e754739c761
spec:
  ingress:
  - ports:
    - port: 80
      protocol: TCP
  podSelector: {}
  policyTypes:
  - Ingress
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  annotations:
    coppice.dev/digest: 9fa05ff479521c8d25023e333a886f9d
  creationTimestamp: "2026-12-30T00:07:24Z"
  generation: 1
  labels:
    coppice.dev/provider: tenant
  managedFields: [{"apiVersion":"networking.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:coppice.dev/provider":{}}},"f:spec":{"f:ingress":{},"f:policyTypes":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:24Z"}]
  name: coppice.tenant.shop.0
  namespace: shop
  uid: 5352d198-ad76-4c1e-afdd-545199fefe4a
spec:
  ingress:
  - ports:
    - port: 80
      protocol: TCP
  podSelector: {}
  policyTypes:
  - Ingress
---
apiVersion: v1
kind: LimitRange
metadata:
  annotations:
    coppice.dev/digest: cafdf153286f0e333da799cadf87a347
  creationTimestamp: "2026-12-30T00:07:25Z"
  labels:
    app.kubernetes.io/managed-by: hnc.x-k8s.io
    coppice.dev/provider: tenant
    hnc.x-k8s.io/inherited-from: shop
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:app.kubernetes.io/managed-by":{},"f:coppice.dev/provider":{},"f:hnc.x-k8s.io/inherited-from":{}}},"f:spec":{"f:limits":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: coppice.tenant.shop.0
  namespace: shop-pay
  uid: 4d2e8229-f155-4d2c-960e-ad1b298ac47c
spec:
  limits:
  - default:
      cpu: 500m
    defaultRequest:
      cpu: 500m
    type: Container
---
apiVersion: v1
kind: LimitRange
metadata:
  annotations:
    coppice.dev/digest: cafdf153286f0e333da799cadf87a347
  creationTimestamp: "2026-12-30T00:07:25Z"
  labels:
    app.kubernetes.io/managed-by: hnc.x-k8s.io
    coppice.dev/provider: tenant
    hnc.x-k8s.io/inherited-from: shop
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:app.kubernetes.io/managed-by":{},"f:coppice.dev/provider":{},"f:hnc.x-k8s.io/inherited-from":{}}},"f:spec":{"f:limits":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: coppice.tenant.shop.0
  namespace: shop-web
  uid: f37a1b18-fdc5-421c-8a63-95127f0d064f
spec:
  limits:
  - default:
      cpu: 500m
    defaultRequest:
      cpu: 500m
    type: Container
---
apiVersion: v1
kind: LimitRange
metadata:
  annotations:
    coppice.dev/digest: cafdf153286f0e333da799cadf87a347
  creationTimestamp: "2026-12-30T00:07:24Z"
  labels:
    coppice.dev/provider: tenant
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:coppice.dev/provider":{}}},"f:spec":{"f:limits":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:24Z"}]
  name: coppice.tenant.shop.0
  namespace: shop
  uid: 61de6177-eab6-4a89-8f83-a1e332a7bd4f
spec:
  limits:
  - default:
      cpu: 500m
    defaultRequest:
      cpu: 500m
    type: Container
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: HNCConfiguration
metadata:
  creationTimestamp: "2026-12-30T00:07:09Z"
  generation: 8
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:resources":{}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:23Z"},{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{},"f:status":{".":{},"f:conditions":{},"f:resources":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:29Z"}]
  name: config
  uid: 584b156c-cd56-42c2-836e-97f44a937a42
spec:
  resources:
  - resource: configmaps
  - mode: AllowPropagate
    resource: secrets
status:
  conditions:
  - lastTransitionTime: "2026-12-30T00:07:27Z"
    message: "1 namespace has ActivitiesHalted (ParentMissing): \"orphan\""
    reason: ActivitiesHalted
    status: "True"
    type: NamespaceCondition
  resources:
  - group: ""
    mode: Propagate
    numPropagatedObjects: 2
    numSourceObjects: 5
    resource: configmaps
    version: v1
  - group: ""
    mode: AllowPropagate
    numPropagatedObjects: 1
    numSourceObjects: 5
    resource: secrets
    version: v1
  - group: rbac.authorization.k8s.io
    mode: Propagate
    numPropagatedObjects: 12
    numSourceObjects: 11
    resource: rolebindings
    version: v1
  - group: rbac.authorization.k8s.io
    mode: Propagate
    numPropagatedObjects: 2
    numSourceObjects: 5
    resource: roles
    version: v1
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: HierarchyConfiguration
metadata:
  creationTimestamp: "2026-12-30T00:07:23Z"
  generation: 1
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:labels":{},"f:parent":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:23Z"}]
  name: hierarchy
  namespace: acme-dev
  uid: 874b52a2-3326-429d-bb54-3a7b203c5a34
spec:
  labels:
  - key: team.example.com/cost
    value: "42"
  parent: acme
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: HierarchyConfiguration
metadata:
  creationTimestamp: "2026-12-30T00:07:23Z"
  generation: 1
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:parent":{}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:23Z"}]
  name: hierarchy
  namespace: acme-prod
  uid: 982c108a-1b44-4199-b8a2-27d294347210
spec:
  parent: acme
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: HierarchyConfiguration
metadata:
  creationTimestamp: "2026-12-30T00:07:23Z"
  finalizers:
  - hnc.x-k8s.io/hasSubnamespace
  generation: 3
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"hnc.x-k8s.io/hasSubnamespace\"":{}}},"f:status":{".":{},"f:children":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:23Z"},{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:annotations":{},"f:labels":{}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:23Z"}]
  name: hierarchy
  namespace: acme
  uid: 3d9458e1-9389-43b3-87bd-451ac2b724e2
spec:
  annotations:
  - key: team.example.com/contact
    value: ann
  labels:
  - key: team.example.com/cost
    value: "42"
status:
  children:
  - acme-dev
  - acme-prod
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: HierarchyConfiguration
metadata:
  annotations:
    coppice.dev/marker: 2026-12-30T00:07:28.131751074Z 616
  creationTimestamp: "2026-12-30T00:07:09Z"
  generation: 1
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/marker":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:28Z"}]
  name: hierarchy
  namespace: coppice-system
  uid: 750eb08a-e38d-40f0-a45c-2a821eeb8146
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: HierarchyConfiguration
metadata:
  creationTimestamp: "2026-12-30T00:07:27Z"
  generation: 2
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:conditions":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:27Z"},{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:parent":{}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:27Z"}]
  name: hierarchy
  namespace: orphan
  uid: 0502a0dd-26a7-4f57-8ddf-116336442f27
spec:
  parent: gone
status:
  conditions:
  - lastTransitionTime: "2026-12-30T00:07:27Z"
    message: Parent "gone" does not exist; create it, or change the parent
    reason: ParentMissing
    status: "True"
    type: ActivitiesHalted
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: HierarchyConfiguration
metadata:
  creationTimestamp: "2026-12-30T00:07:25Z"
  generation: 1
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:parent":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: hierarchy
  namespace: shop-pay
  uid: 2731fb76-5149-489c-abcc-bd1d699e1d24
spec:
  parent: shop
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: HierarchyConfiguration
metadata:
  creationTimestamp: "2026-12-30T00:07:25Z"
  generation: 1
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:parent":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: hierarchy
  namespace: shop-web
  uid: 7178a87d-3b1b-4ef2-9971-0506cfdeac82
spec:
  parent: shop
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: HierarchyConfiguration
metadata:
  creationTimestamp: "2026-12-30T00:07:25Z"
  finalizers:
  - hnc.x-k8s.io/hasSubnamespace
  generation: 1
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"hnc.x-k8s.io/hasSubnamespace\"":{}}},"f:status":{".":{},"f:children":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: hierarchy
  namespace: shop
  uid: 38f06325-3701-4669-b44d-86006d58e6f7
status:
  children:
  - shop-pay
  - shop-web
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: SubnamespaceAnchor
metadata:
  creationTimestamp: "2026-12-30T00:07:23Z"
  finalizers:
  - hnc.x-k8s.io
  generation: 4
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:labels":{}},"f:status":{}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:23Z"},{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"hnc.x-k8s.io\"":{}}},"f:status":{"f:conditions":{},"f:observedGeneration":{},"f:status":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:24Z"}]
  name: acme-dev
  namespace: acme
  uid: b5e09ecb-2c94-4f22-92fd-dafd1702673c
spec:
  labels:
  - key: team.example.com/cost
    value: "42"
status:
  conditions:
  - lastTransitionTime: "2026-12-30T00:07:24Z"
    message: The namespace has its labels, quota and copies
    observedGeneration: 4
    reason: Ready
    status: "True"
    type: Ready
  observedGeneration: 4
  status: Ok
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: SubnamespaceAnchor
metadata:
  creationTimestamp: "2026-12-30T00:07:24Z"
  finalizers:
  - hnc.x-k8s.io
  generation: 4
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:status":{}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:24Z"},{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"hnc.x-k8s.io\"":{}}},"f:status":{"f:conditions":{},"f:observedGeneration":{},"f:status":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: shop-web
  namespace: shop
  uid: 476361af-e3a8-4f06-a85e-acf00a70778b
status:
  conditions:
  - lastTransitionTime: "2026-12-30T00:07:25Z"
    message: The namespace has its labels, quota and copies
    observedGeneration: 4
    reason: Ready
    status: "True"
    type: Ready
  observedGeneration: 4
  status: Ok
---
apiVersion: coppice.dev/v1alpha1
kind: Tenant
metadata:
  creationTimestamp: "2026-12-30T00:07:24Z"
  generation: 1
  managedFields: [{"apiVersion":"coppice.dev/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:cordoned":{},"f:owners":{}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:24Z"},{"apiVersion":"coppice.dev/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:conditions":{".":{},"k:{\"type\":\"Ready\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:observedGeneration":{},"f:reason":{},"f:status":{},"f:type":{}}},"f:namespaces":{},"f:observedGeneration":{},"f:owners":{},"f:root":{},"f:size":{},"f:state":{}}},"manager":"coppice","operation":"Update","subresource":"status","time":"2026-12-30T00:07:25Z"}]
  name: frozen
  uid: 8db6fb85-86a9-4863-813f-7eec202bf265
spec:
  cordoned: true
  owners:
  - clusterRoles:
    - admin
    kind: User
    name: fay
status:
  conditions:
  - lastTransitionTime: "2026-12-30T00:07:25Z"
    message: The root has its restrictions, and the owners their rights
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  namespaces:
  - frozen
  observedGeneration: 1
  owners:
  - clusterRoles:
    - admin
    kind: User
    name: fay
  root: frozen
  size: 1
  state: Cordoned
---
apiVersion: coppice.dev/v1alpha1
kind: Tenant
metadata:
  creationTimestamp: "2026-12-30T00:07:24Z"
  finalizers:
  - coppice.dev/delete-namespaces
  generation: 1
  managedFields: [{"apiVersion":"coppice.dev/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"coppice.dev/delete-namespaces\"":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:24Z"},{"apiVersion":"coppice.dev/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:additionalRoleBindings":{},"f:containerRegistries":{".":{},"f:allowed":{},"f:allowedRegex":{}},"f:deletionPolicy":{},"f:forceTenantPrefix":{},"f:imagePullPolicies":{},"f:ingressOptions":{".":{},"f:allowedClasses":{".":{},"f:allowed":{}},"f:allowedHostnames":{".":{},"f:allowedRegex":{}}},"f:limitRanges":{".":{},"f:items":{}},"f:namespaceOptions":{".":{},"f:additionalMetadata":{".":{},"f:annotations":{".":{},"f:billing":{}},"f:labels":{".":{},"f:tier":{}}},"f:additionalMetadataList":{},"f:forbiddenAnnotations":{".":{},"f:deniedRegex":{}},"f:forbiddenLabels":{".":{},"f:denied":{}},"f:quota":{},"f:requiredMetadata":{".":{},"f:annotations":{".":{},"f:billing":{}},"f:labels":{".":{},"f:tier":{}}}},"f:networkPolicies":{".":{},"f:items":{}},"f:nodeSelector":{".":{},"f:pool":{}},"f:owners":{},"f:permissions":{".":{},"f:matchOwners":{}},"f:priorityClasses":{".":{},"f:allowedRegex":{}},"f:resourceQuotas":{".":{},"f:items":{}},"f:runtimeClasses":{},"f:serviceOptions":{".":{},"f:allowedServices":{".":{},"f:loadBalancer":{},"f:nodePort":{}},"f:externalIPs":{".":{},"f:allowed":{}},"f:forbiddenAnnotations":{".":{},"f:deniedRegex":{}},"f:forbiddenLabels":{".":{},"f:denied":{}}},"f:storageClasses":{".":{},"f:allowed":{}}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:24Z"},{"apiVersion":"coppice.dev/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:conditions":{".":{},"k:{\"type\":\"Ready\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:observedGeneration":{},"f:reason":{},"f:status":{},"f:type":{}}},"f:namespaces":{},"f:observedGeneration":{},"f:owners":{},"f:root":{},"f:size":{},"f:state":{}}},"manager":"coppice","operation":"Update","subresource":"status","time":"2026-12-30T00:07:25Z"}]
  name: shop
  uid: 00557168-a397-41ee-b008-610ae2f6b1df
spec:
  additionalRoleBindings:
  - clusterRoleName: view
    subjects:
    - kind: Group
      name: auditors
  containerRegistries:
    allowed:
    - registry.example.com
    allowedRegex: \.mirror\.example\.com$
  deletionPolicy: Delete
  forceTenantPrefix: true
  imagePullPolicies:
  - Always
  - IfNotPresent
  ingressOptions:
    allowedClasses:
      allowed:
      - public
    allowedHostnames:
      allowedRegex: \.shop\.example\.com$
  limitRanges:
    items:
    - limits:
      - default:
          cpu: 500m
        type: Container
  namespaceOptions:
    additionalMetadata:
      annotations:
        billing: shop
      labels:
        tier: gold
    additionalMetadataList:
    - labels:
        home: "{{ tenant.name }}"
    forbiddenAnnotations:
      deniedRegex: ^admin\.example\.com/
    forbiddenLabels:
      denied:
      - trusted
    quota: 3
    requiredMetadata:
      annotations:
        billing: ^[a-z%=]+$
      labels:
        tier: ^gold$
  networkPolicies:
    items:
    - ingress:
      - ports:
        - port: 80
      podSelector: {}
  nodeSelector:
    pool: shop
  owners:
  - clusterRoles:
    - admin
    - coppice-namespace-editor
    kind: User
    name: sam
  permissions:
    matchOwners:
    - matchLabels:
        duty: deploy
  priorityClasses:
    allowedRegex: ^shop-
  resourceQuotas:
    items:
    - hard:
        secrets: "1"
  runtimeClasses: {}
  serviceOptions:
    allowedServices:
      loadBalancer: false
      nodePort: false
    externalIPs:
      allowed:
      - 192.0.2.0/24
    forbiddenAnnotations:
      deniedRegex: ^lb\.example\.com/
    forbiddenLabels:
      denied:
      - exposed
  storageClasses:
    allowed:
    - standard
status:
  conditions:
  - lastTransitionTime: "2026-12-30T00:07:25Z"
    message: The root has its restrictions, and the owners their rights
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  namespaces:
  - shop
  - shop-pay
  - shop-web
  observedGeneration: 1
  owners:
  - clusterRoles:
    - edit
    kind: Group
    name: on-call
  - clusterRoles:
    - view
    kind: ServiceAccount
    name: system:serviceaccount:acme:deployer
  - clusterRoles:
    - admin
    - coppice-namespace-editor
    kind: User
    name: sam
  root: shop
  size: 3
  state: Active
---
apiVersion: coppice.dev/v1alpha1
kind: Tenant
metadata:
  creationTimestamp: "2026-12-30T00:07:24Z"
  generation: 1
  managedFields: [{"apiVersion":"coppice.dev/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:containerRegistries":{".":{},"f:allowed":{}},"f:owners":{},"f:parent":{},"f:resourceQuotas":{".":{},"f:items":{},"f:scope":{}}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:24Z"},{"apiVersion":"coppice.dev/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:conditions":{".":{},"k:{\"type\":\"Ready\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:observedGeneration":{},"f:reason":{},"f:status":{},"f:type":{}}},"f:namespaces":{},"f:observedGeneration":{},"f:owners":{},"f:root":{},"f:size":{},"f:state":{}}},"manager":"coppice","operation":"Update","subresource":"status","time":"2026-12-30T00:07:25Z"}]
  name: shop-pay
  uid: d1386267-9227-4bfa-b9cc-6f06fc2d33e8
spec:
  containerRegistries:
    allowed:
    - registry.example.com
  owners:
  - clusterRoles:
    - admin
    - coppice-namespace-deleter
    kind: User
    name: pat
  parent: shop
  resourceQuotas:
    items:
    - hard:
        pods: "5"
    scope: Namespace
status:
  conditions:
  - lastTransitionTime: "2026-12-30T00:07:25Z"
    message: The root has its restrictions, and the owners their rights
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  namespaces:
  - shop-pay
  observedGeneration: 1
  owners:
  - clusterRoles:
    - admin
    - coppice-namespace-deleter
    kind: User
    name: pat
  root: shop-pay
  size: 1
  state: Active
---
apiVersion: coppice.dev/v1alpha1
kind: TenantOwner
metadata:
  creationTimestamp: "2026-12-30T00:07:24Z"
  generation: 1
  labels:
    duty: deploy
  managedFields: [{"apiVersion":"coppice.dev/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:conditions":{".":{},"k:{\"type\":\"Ready\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:observedGeneration":{},"f:reason":{},"f:status":{},"f:type":{}}},"f:observedGeneration":{},"f:tenants":{}}},"manager":"coppice","operation":"Update","subresource":"status","time":"2026-12-30T00:07:24Z"},{"apiVersion":"coppice.dev/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:duty":{}}},"f:spec":{".":{},"f:clusterRoles":{},"f:kind":{},"f:name":{}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:24Z"}]
  name: deployer
  uid: 9e0e4c67-0389-41e4-88fc-62635d2922e2
spec:
  clusterRoles:
  - view
  kind: ServiceAccount
  name: system:serviceaccount:acme:deployer
status:
  conditions:
  - lastTransitionTime: "2026-12-30T00:07:24Z"
    message: The list of tenants is up to date
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  observedGeneration: 1
  tenants:
  - shop
---
apiVersion: coppice.dev/v1alpha1
kind: TenantOwner
metadata:
  creationTimestamp: "2026-12-30T00:07:24Z"
  generation: 1
  labels:
    coppice.dev/tenant: shop
  managedFields: [{"apiVersion":"coppice.dev/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:conditions":{".":{},"k:{\"type\":\"Ready\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:observedGeneration":{},"f:reason":{},"f:status":{},"f:type":{}}},"f:observedGeneration":{},"f:tenants":{}}},"manager":"coppice","operation":"Update","subresource":"status","time":"2026-12-30T00:07:24Z"},{"apiVersion":"coppice.dev/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:coppice.dev/tenant":{}}},"f:spec":{".":{},"f:clusterRoles":{},"f:kind":{},"f:name":{}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:24Z"}]
  name: on-call
  uid: ea267961-332a-434e-a76b-30a9a0249d84
spec:
  clusterRoles:
  - edit
  kind: Group
  name: on-call
status:
  conditions:
  - lastTransitionTime: "2026-12-30T00:07:24Z"
    message: The list of tenants is up to date
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  observedGeneration: 1
  tenants:
  - shop
---
apiVersion: coppice.dev/v1alpha1
kind: Package
metadata:
  creationTimestamp: "2026-12-30T00:07:25Z"
  generation: 1
  managedFields: [{"apiVersion":"coppice.dev/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:conditions":{".":{},"k:{\"type\":\"Ready\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:observedGeneration":{},"f:reason":{},"f:status":{},"f:type":{}}},"f:definitions":{},"f:observedGeneration":{}}},"manager":"coppice","operation":"Update","subresource":"status","time":"2026-12-30T00:07:25Z"},{"apiVersion":"coppice.dev/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:namespaceSelector":{},"f:objects":{},"f:package":{},"f:retain":{},"f:version":{}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: queue.1.0.0
  uid: bec562ac-223e-4f30-929f-a54934f3b70d
spec:
  namespaceSelector: {}
  objects:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      labels:
        app: queue
      name: queues.example.com
    spec:
      group: example.com
      names:
        kind: Queue
        plural: queues
      scope: Namespaced
      versions:
      - name: v1
        schema:
          openAPIV3Schema:
            type: object
        served: true
        storage: true
  - apiVersion: v1
    kind: ServiceAccount
    metadata:
      name: operator
  - apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: operator
    spec:
      selector:
        matchLabels:
          app: operator
      template:
        metadata:
          labels:
            app: operator
        spec:
          containers:
          - image: registry.example.com/operator:1.0.0
            name: operator
          nodeSelector:
            pool: shop
          serviceAccountName: operator
  package: queue
  retain: false
  version: "1.0.0"
status:
  conditions:
  - lastTransitionTime: "2026-12-30T00:07:25Z"
    message: Namespaces may install it
    observedGeneration: 1
    reason: Published
    status: "True"
    type: Ready
  definitions:
  - message: At least one install claims it
    name: queues.example.com
    state: Claimed
  observedGeneration: 1
---
apiVersion: coppice.dev/v1alpha1
kind: PackageInstall
metadata:
  creationTimestamp: "2026-12-30T00:07:25Z"
  finalizers:
  - coppice.dev/keep-controller
  generation: 1
  managedFields: [{"apiVersion":"coppice.dev/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"coppice.dev/keep-controller\"":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"},{"apiVersion":"coppice.dev/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:conditions":{".":{},"k:{\"type\":\"Ready\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:observedGeneration":{},"f:reason":{},"f:status":{},"f:type":{}}},"f:installed":{".":{},"f:definitions":{},"f:digest":{},"f:objects":{},"f:package":{}},"f:observedGeneration":{}}},"manager":"coppice","operation":"Update","subresource":"status","time":"2026-12-30T00:07:25Z"},{"apiVersion":"coppice.dev/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:package":{},"f:paused":{},"f:version":{}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: queue
  namespace: acme-prod
  uid: 20dbe75c-ec74-4482-bebb-79a190d1be8d
spec:
  package: queue
  paused: true
  version: "1.0.0"
status:
  conditions:
  - lastTransitionTime: "2026-12-30T00:07:25Z"
    message: queue 1.0.0 is installed, and its controller is held at no replicas
    observedGeneration: 1
    reason: Paused
    status: "True"
    type: Ready
  installed:
    definitions:
    - name: queues.example.com
      versions:
      - v1
    digest: 745d98c2572931c36294ee418cea34d5
    objects:
    - ServiceAccount/operator
    - Deployment/operator
    package: queue.1.0.0
  observedGeneration: 1
---
apiVersion: coppice.dev/v1alpha1
kind: PackageInstall
metadata:
  creationTimestamp: "2026-12-30T00:07:25Z"
  finalizers:
  - coppice.dev/keep-controller
  generation: 1
  managedFields: [{"apiVersion":"coppice.dev/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"coppice.dev/keep-controller\"":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"},{"apiVersion":"coppice.dev/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:conditions":{".":{},"k:{\"type\":\"Ready\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:observedGeneration":{},"f:reason":{},"f:status":{},"f:type":{}}},"f:installed":{".":{},"f:definitions":{},"f:digest":{},"f:objects":{},"f:package":{}},"f:observedGeneration":{}}},"manager":"coppice","operation":"Update","subresource":"status","time":"2026-12-30T00:07:25Z"},{"apiVersion":"coppice.dev/v1alpha1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:package":{},"f:version":{}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: queue
  namespace: shop-web
  uid: c60e0a95-717d-48c2-bd42-fcf993019811
spec:
  package: queue
  version: "1.0.0"
status:
  conditions:
  - lastTransitionTime: "2026-12-30T00:07:25Z"
    message: queue 1.0.0 is installed
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  installed:
    definitions:
    - name: queues.example.com
      versions:
      - v1
    digest: 745d98c2572931c36294ee418cea34d5
    objects:
    - ServiceAccount/operator
    - Deployment/operator
    package: queue.1.0.0
  observedGeneration: 1
---
apiVersion: example.com/v1
kind: Queue
metadata:
  creationTimestamp: "2026-12-30T00:07:27Z"
  generation: 1
  name: orders
  namespace: shop-web
  uid: 02230e66-8063-4a97-a02c-14d73e161902
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: HierarchicalResourceQuota
metadata:
  creationTimestamp: "2026-12-30T00:07:24Z"
  generation: 2
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:hard":{".":{},"f:pods":{}},"f:requestsSummary":{},"f:used":{".":{},"f:pods":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:24Z"},{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:hard":{".":{},"f:pods":{}},"f:scopeSelector":{}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:24Z"}]
  name: best-effort
  namespace: acme
  uid: e8b21a48-a110-4bb1-906b-9ea0767b22ab
spec:
  hard:
    pods: "5"
  scopeSelector:
    matchExpressions:
    - operator: Exists
      scopeName: BestEffort
status:
  hard:
    pods: "5"
  requestsSummary: "pods: 0/5"
  used:
    pods: "0"
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: HierarchicalResourceQuota
metadata:
  creationTimestamp: "2026-12-30T00:07:23Z"
  generation: 3
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:hard":{".":{},"f:services":{}}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:23Z"},{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:status":{".":{},"f:hard":{".":{},"f:services":{}},"f:requestsSummary":{},"f:used":{".":{},"f:services":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:24Z"}]
  name: budget
  namespace: acme
  uid: 89aba9af-8884-4d66-a2a2-05d8600eb8d3
spec:
  hard:
    services: "1"
status:
  hard:
    services: "1"
  requestsSummary: "services: 1/1"
  used:
    services: "1"
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: HierarchicalResourceQuota
metadata:
  annotations:
    coppice.dev/digest: fe915fe5465f4120d44cc0431fe0a019
  creationTimestamp: "2026-12-30T00:07:24Z"
  generation: 3
  labels:
    coppice.dev/provider: tenant
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:coppice.dev/provider":{}}},"f:spec":{".":{},"f:hard":{".":{},"f:secrets":{}}},"f:status":{".":{},"f:hard":{".":{},"f:secrets":{}},"f:requestsSummary":{},"f:used":{".":{},"f:secrets":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"}]
  name: coppice.tenant.shop.0
  namespace: shop
  uid: 9b0c4cf2-b657-410b-a8fd-0fbe8d74ca31
spec:
  hard:
    secrets: "1"
status:
  hard:
    secrets: "1"
  requestsSummary: "secrets: 1/1"
  used:
    secrets: "1"
---
apiVersion: v1
kind: ResourceQuota
metadata:
  annotations:
    propagate.hnc.x-k8s.io/none: "true"
  creationTimestamp: "2026-12-30T00:07:24Z"
  labels:
    hnc.x-k8s.io/hrq: "true"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:propagate.hnc.x-k8s.io/none":{}},"f:labels":{".":{},"f:hnc.x-k8s.io/hrq":{}}},"f:spec":{"f:hard":{".":{},"f:services":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:24Z"},{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:hard":{".":{},"f:services":{}},"f:used":{".":{},"f:services":{}}}},"manager":"kube-controller-manager","operation":"Update","subresource":"status","time":"2026-12-30T00:07:24Z"}]
  name: hrq.hnc.x-k8s.io
  namespace: acme-dev
  uid: 9a6d2e59-bcc5-4b0b-90a8-a46e4b7e65ea
spec:
  hard:
    services: "1"
status:
  hard:
    services: "1"
  used:
    services: "1"
---
apiVersion: v1
kind: ResourceQuota
metadata:
  annotations:
    propagate.hnc.x-k8s.io/none: "true"
  creationTimestamp: "2026-12-30T00:07:24Z"
  labels:
    hnc.x-k8s.io/hrq: "true"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:propagate.hnc.x-k8s.io/none":{}},"f:labels":{".":{},"f:hnc.x-k8s.io/hrq":{}}},"f:spec":{"f:hard":{".":{},"f:pods":{}},"f:scopeSelector":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:24Z"},{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:hard":{".":{},"f:pods":{}},"f:used":{".":{},"f:pods":{}}}},"manager":"kube-controller-manager","operation":"Update","subresource":"status","time":"2026-12-30T00:07:24Z"}]
  name: hrq.hnc.x-k8s.io-best-effort
  namespace: acme-dev
  uid: 1fc28a33-29d1-481b-bef2-5d443e0a7d92
spec:
  hard:
    pods: "5"
  scopeSelector:
    matchExpressions:
    - operator: Exists
      scopeName: BestEffort
status:
  hard:
    pods: "5"
  used:
    pods: "0"
---
apiVersion: v1
kind: ResourceQuota
metadata:
  annotations:
    propagate.hnc.x-k8s.io/none: "true"
  creationTimestamp: "2026-12-30T00:07:24Z"
  labels:
    hnc.x-k8s.io/hrq: "true"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:propagate.hnc.x-k8s.io/none":{}},"f:labels":{".":{},"f:hnc.x-k8s.io/hrq":{}}},"f:spec":{"f:hard":{".":{},"f:services":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:24Z"},{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:hard":{".":{},"f:services":{}},"f:used":{".":{},"f:services":{}}}},"manager":"kube-controller-manager","operation":"Update","subresource":"status","time":"2026-12-30T00:07:24Z"}]
  name: hrq.hnc.x-k8s.io
  namespace: acme-prod
  uid: 8d1502bd-53bd-42ff-bf25-8e3f1b61c883
spec:
  hard:
    services: "1"
status:
  hard:
    services: "1"
  used:
    services: "0"
---
apiVersion: v1
kind: ResourceQuota
metadata:
  annotations:
    propagate.hnc.x-k8s.io/none: "true"
  creationTimestamp: "2026-12-30T00:07:24Z"
  labels:
    hnc.x-k8s.io/hrq: "true"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:propagate.hnc.x-k8s.io/none":{}},"f:labels":{".":{},"f:hnc.x-k8s.io/hrq":{}}},"f:spec":{"f:hard":{".":{},"f:pods":{}},"f:scopeSelector":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:24Z"},{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:hard":{".":{},"f:pods":{}},"f:used":{".":{},"f:pods":{}}}},"manager":"kube-controller-manager","operation":"Update","subresource":"status","time":"2026-12-30T00:07:24Z"}]
  name: hrq.hnc.x-k8s.io-best-effort
  namespace: acme-prod
  uid: 9c3f8c19-3d60-4e2d-bdf1-48418296950d
spec:
  hard:
    pods: "5"
  scopeSelector:
    matchExpressions:
    - operator: Exists
      scopeName: BestEffort
status:
  hard:
    pods: "5"
  used:
    pods: "0"
---
apiVersion: v1
kind: ResourceQuota
metadata:
  annotations:
    propagate.hnc.x-k8s.io/none: "true"
  creationTimestamp: "2026-12-30T00:07:24Z"
  labels:
    hnc.x-k8s.io/hrq: "true"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:propagate.hnc.x-k8s.io/none":{}},"f:labels":{".":{},"f:hnc.x-k8s.io/hrq":{}}},"f:spec":{"f:hard":{".":{},"f:services":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:24Z"},{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:hard":{".":{},"f:services":{}},"f:used":{".":{},"f:services":{}}}},"manager":"kube-controller-manager","operation":"Update","subresource":"status","time":"2026-12-30T00:07:24Z"}]
  name: hrq.hnc.x-k8s.io
  namespace: acme
  uid: 239d4175-0473-4af3-9d58-38f509c43adc
spec:
  hard:
    services: "1"
status:
  hard:
    services: "1"
  used:
    services: "0"
---
apiVersion: v1
kind: ResourceQuota
metadata:
  annotations:
    propagate.hnc.x-k8s.io/none: "true"
  creationTimestamp: "2026-12-30T00:07:24Z"
  labels:
    hnc.x-k8s.io/hrq: "true"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:propagate.hnc.x-k8s.io/none":{}},"f:labels":{".":{},"f:hnc.x-k8s.io/hrq":{}}},"f:spec":{"f:hard":{".":{},"f:pods":{}},"f:scopeSelector":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:24Z"},{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:hard":{".":{},"f:pods":{}},"f:used":{".":{},"f:pods":{}}}},"manager":"kube-controller-manager","operation":"Update","subresource":"status","time":"2026-12-30T00:07:24Z"}]
  name: hrq.hnc.x-k8s.io-best-effort
  namespace: acme
  uid: 4e729c05-c36b-4eca-a1b3-dc2e709227d7
spec:
  hard:
    pods: "5"
  scopeSelector:
    matchExpressions:
    - operator: Exists
      scopeName: BestEffort
status:
  hard:
    pods: "5"
  used:
    pods: "0"
---
apiVersion: v1
kind: ResourceQuota
metadata:
  annotations:
    coppice.dev/digest: cb3a576c58e8b6cf1bfb33b144e9d86a
  creationTimestamp: "2026-12-30T00:07:25Z"
  labels:
    coppice.dev/provider: tenant
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/digest":{}},"f:labels":{".":{},"f:coppice.dev/provider":{}}},"f:spec":{"f:hard":{".":{},"f:pods":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"},{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:hard":{".":{},"f:pods":{}},"f:used":{".":{},"f:pods":{}}}},"manager":"kube-controller-manager","operation":"Update","subresource":"status","time":"2026-12-30T00:07:25Z"}]
  name: coppice.tenant.shop-pay.0
  namespace: shop-pay
  uid: fc221695-e57d-43b0-85f6-75780f4d32e7
spec:
  hard:
    pods: "5"
status:
  hard:
    pods: "5"
  used:
    pods: "0"
---
apiVersion: v1
kind: ResourceQuota
metadata:
  annotations:
    propagate.hnc.x-k8s.io/none: "true"
  creationTimestamp: "2026-12-30T00:07:25Z"
  labels:
    hnc.x-k8s.io/hrq: "true"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:propagate.hnc.x-k8s.io/none":{}},"f:labels":{".":{},"f:hnc.x-k8s.io/hrq":{}}},"f:spec":{"f:hard":{".":{},"f:secrets":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"},{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:hard":{".":{},"f:secrets":{}},"f:used":{".":{},"f:secrets":{}}}},"manager":"kube-controller-manager","operation":"Update","subresource":"status","time":"2026-12-30T00:07:25Z"}]
  name: hrq.hnc.x-k8s.io
  namespace: shop-pay
  uid: 868b87ac-f405-47ae-9a8c-c1ebbb5cf926
spec:
  hard:
    secrets: "1"
status:
  hard:
    secrets: "1"
  used:
    secrets: "0"
---
apiVersion: v1
kind: ResourceQuota
metadata:
  annotations:
    propagate.hnc.x-k8s.io/none: "true"
  creationTimestamp: "2026-12-30T00:07:25Z"
  labels:
    hnc.x-k8s.io/hrq: "true"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:propagate.hnc.x-k8s.io/none":{}},"f:labels":{".":{},"f:hnc.x-k8s.io/hrq":{}}},"f:spec":{"f:hard":{".":{},"f:secrets":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:25Z"},{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:hard":{".":{},"f:secrets":{}},"f:used":{".":{},"f:secrets":{}}}},"manager":"kube-controller-manager","operation":"Update","subresource":"status","time":"2026-12-30T00:07:25Z"}]
  name: hrq.hnc.x-k8s.io
  namespace: shop-web
  uid: 4383f023-59a7-416d-b266-6f5bb13d4b03
spec:
  hard:
    secrets: "1"
status:
  hard:
    secrets: "1"
  used:
    secrets: "1"
---
apiVersion: v1
kind: ResourceQuota
metadata:
  annotations:
    propagate.hnc.x-k8s.io/none: "true"
  creationTimestamp: "2026-12-30T00:07:24Z"
  labels:
    hnc.x-k8s.io/hrq: "true"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:propagate.hnc.x-k8s.io/none":{}},"f:labels":{".":{},"f:hnc.x-k8s.io/hrq":{}}},"f:spec":{"f:hard":{".":{},"f:secrets":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:24Z"},{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:hard":{".":{},"f:secrets":{}},"f:used":{".":{},"f:secrets":{}}}},"manager":"kube-controller-manager","operation":"Update","subresource":"status","time":"2026-12-30T00:07:24Z"}]
  name: hrq.hnc.x-k8s.io
  namespace: shop
  uid: 8ae6f2d6-56f2-4db6-83bd-527b6091fe11
spec:
  hard:
    secrets: "1"
status:
  hard:
    secrets: "1"
  used:
    secrets: "0"
