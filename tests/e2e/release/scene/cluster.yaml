# What users create, in order. First a plain tree: acme, with acme-dev and acme-prod.
{apiVersion: v1, kind: Namespace, metadata: {name: acme}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: acme-prod}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: orphan}}
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: HierarchyConfiguration
metadata: {name: hierarchy, namespace: acme}
spec:
  labels: [{key: team.example.com/cost, value: "42"}]
  annotations: [{key: team.example.com/contact, value: ann}]
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: HierarchyConfiguration
metadata: {name: hierarchy, namespace: acme-prod}
spec: {parent: acme}
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: SubnamespaceAnchor
metadata: {name: acme-dev, namespace: acme}
spec: {labels: [{key: team.example.com/cost, value: "42"}]}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: acme
  labels: {app: web, local: "true"}
  annotations: {note: copied, local-note: not copied}
data: {k: v}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: stays, namespace: acme, labels: {stays: "true"}}}
---
apiVersion: v1
kind: Secret
metadata: {name: registry, namespace: acme, annotations: {propagate.hnc.x-k8s.io/treeSelect: acme-prod}}
data: {k: dg==}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader, namespace: acme}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: readers, namespace: acme}
roleRef: {kind: Role, name: reader}
subjects: [{kind: Group, name: readers}]
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: acme-dev}
spec: {clusterIP: None}
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: HierarchicalResourceQuota
metadata: {name: budget, namespace: acme}
spec: {hard: {services: "1"}}
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: HierarchicalResourceQuota
metadata: {name: best-effort, namespace: acme}
spec:
  hard: {pods: "5"}
  scopeSelector: {matchExpressions: [{scopeName: BestEffort, operator: Exists}]}
---
# For `describe` to have an event to show.
apiVersion: v1
kind: Event
metadata: {name: sample, namespace: acme}
involvedObject: {apiVersion: v1, kind: ConfigMap, name: settings, namespace: acme}
source: {component: hnc.x-k8s.io}
type: Warning
reason: CannotPropagateObject
message: A sample
lastTimestamp: "2026-01-01T00:00:00Z"
---
# Then the tenants: shop, with shop-web and the nested shop-pay, and the cordoned one.
apiVersion: coppice.dev/v1alpha1
kind: TenantOwner
metadata: {name: on-call, labels: {coppice.dev/tenant: shop}}
spec: {kind: Group, name: on-call, clusterRoles: [edit]}
---
apiVersion: coppice.dev/v1alpha1
kind: TenantOwner
metadata: {name: deployer, labels: {duty: deploy}}
spec: {kind: ServiceAccount, name: "system:serviceaccount:acme:deployer", clusterRoles: [view]}
---
apiVersion: coppice.dev/v1alpha1
kind: Tenant
metadata: {name: shop}
spec:
  owners: [{kind: User, name: sam, clusterRoles: [admin, coppice-namespace-editor]}]
  permissions: {matchOwners: [{matchLabels: {duty: deploy}}]}
  additionalRoleBindings: [{clusterRoleName: view, subjects: [{kind: Group, name: auditors}]}]
  deletionPolicy: Delete
  forceTenantPrefix: true
  namespaceOptions:
    quota: 3
    additionalMetadata: {labels: {tier: gold}, annotations: {billing: shop}}
    additionalMetadataList: [{labels: {home: "{{ tenant.name }}"}}]
    requiredMetadata: {labels: {tier: "^gold$"}, annotations: {billing: "^[a-z%=]+$"}}
    forbiddenLabels: {denied: [trusted]}
    forbiddenAnnotations: {deniedRegex: '^admin\.example\.com/'}
  resourceQuotas: {items: [{hard: {secrets: "1"}}]}
  limitRanges: {items: [{limits: [{type: Container, default: {cpu: 500m}}]}]}
  networkPolicies: {items: [{podSelector: {}, ingress: [{ports: [{port: 80}]}]}]}
  containerRegistries: {allowed: [registry.example.com], allowedRegex: '\.mirror\.example\.com$'}
  imagePullPolicies: [Always, IfNotPresent]
  nodeSelector: {pool: shop}
  storageClasses: {allowed: [standard]}
  priorityClasses: {allowedRegex: "^shop-"}
  runtimeClasses: {}
  ingressOptions:
    allowedClasses: {allowed: [public]}
    allowedHostnames: {allowedRegex: '\.shop\.example\.com$'}
  serviceOptions:
    allowedServices: {nodePort: false, loadBalancer: false}
    externalIPs: {allowed: [192.0.2.0/24]}
    forbiddenLabels: {denied: [exposed]}
    forbiddenAnnotations: {deniedRegex: '^lb\.example\.com/'}
---
{apiVersion: hnc.x-k8s.io/v1alpha2, kind: SubnamespaceAnchor, metadata: {name: shop-web, namespace: shop}}
---
apiVersion: coppice.dev/v1alpha1
kind: Tenant
metadata: {name: shop-pay}
spec:
  parent: shop
  owners: [{kind: User, name: pat}]
  containerRegistries: {allowed: [registry.example.com]}
  resourceQuotas: {scope: Namespace, items: [{hard: {pods: "5"}}]}
---
apiVersion: coppice.dev/v1alpha1
kind: Tenant
metadata: {name: frozen}
spec: {cordoned: true, owners: [{kind: User, name: fay, clusterRoles: [admin]}]}
---
{apiVersion: v1, kind: Secret, metadata: {name: api, namespace: shop-web}, data: {k: dg==}}
---
# Last a package, which one team runs and another has paused.
apiVersion: coppice.dev/v1alpha1
kind: Package
metadata: {name: queue.1.0.0}
spec:
  package: queue
  version: 1.0.0
  objects:
    - apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: queues.example.com, labels: {app: queue}}
      spec:
        group: example.com
        scope: Namespaced
        names: {kind: Queue, plural: queues}
        versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
    - {apiVersion: v1, kind: ServiceAccount, metadata: {name: operator}}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: operator}
      spec:
        selector: {matchLabels: {app: operator}}
        template:
          metadata: {labels: {app: operator}}
          spec:
            serviceAccountName: operator
            nodeSelector: {pool: shop}
            containers: [{name: operator, image: "registry.example.com/operator:1.0.0"}]
---
apiVersion: coppice.dev/v1alpha1
kind: PackageInstall
metadata: {name: queue, namespace: shop-web}
spec: {package: queue, version: 1.0.0}
---
apiVersion: coppice.dev/v1alpha1
kind: PackageInstall
metadata: {name: queue, namespace: acme-prod}
spec: {package: queue, version: 1.0.0, paused: true}
---
{apiVersion: example.com/v1, kind: Queue, metadata: {name: orders, namespace: shop-web}}
